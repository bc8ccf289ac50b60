"""The commands that show single games and decisions: `explain`, `replay`, `play` and `serve`.

Each takes its arguments, and returns its exit status.
"""

import argparse
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

from drop7.errors import SettingError, check_choice, check_whole
from experiments.cli.arguments import (
    RUN_HELP,
    Parser,
    Words,
    file_and_overrides,
    say,
    sort_words,
    warn,
)
from experiments.errors import RunError
from experiments.utils.text import printable

if TYPE_CHECKING:
    from experiments.kinds.run.record import Run
    from experiments.viewer.choices import PolicySpec
    from experiments.viewer.replay import StoredGame

_ROWS = re.compile(r"[0-9]{7}(/.*)?")
_MAX_BOARD_CHARACTERS = 4096
_ROLES = {"hints": "candidate", "rival": "baseline"}
_DEFAULT_PORT = 7007

_EXPLAIN = """\
Show what a policy makes of one position: each column's value, and why one is chosen.
For mcts, also write the search tree as an interactive page."""

_EXPLAIN_EPILOG = f"""\
  BOARD                 rows of 7 digits, top first, split by slashes, spaces or lines:
                        0 empty, 8 solid gray, 9 cracked. Or a file, or - for standard input
  disc=4 countdown=5    the disc to drop, and the drops left before the rise
  RUN SEED MOVE         a move of a stored game, counted from 1
{RUN_HELP}
  arm=baseline          whose game, and policy; default: candidate
  policy=NAME           default: the arm's own, or champion for a board
  policy.depth=3        its settings, as for `drop7 run`
  rules.level_bonus=17000

examples, the second after `drop7 run experiment=quickstart`:
  drop7 explain 0000900/3588488 disc=6 countdown=3 policy=fair
  drop7 explain quickstart 0x10010000 5
  drop7 explain 0000900/3588488 disc=2 countdown=1 policy=mcts --out tree.html"""

_REPLAY = """\
Write a page that steps through a run's games on one seed, side by side and wave by wave.
It marks where the arms first part, and shows each switch with its values and bounds.
The games are played again from their stored columns, and checked against games.csv."""

_REPLAY_EPILOG = f"""\
{RUN_HELP}
  SEED                  one of the run's seeds, in hex or decimal

examples, after `drop7 run experiment=quickstart`:
  drop7 replay quickstart 0x10010000
  drop7 replay quickstart 0x10010001 --ask all --out replay.html"""

_PLAY = """\
Play Drop7 yourself. Type a column, 0 to 6; h gives a hint, a plays the hint, and q stops.
At the end a rival plays the same tape. The moves may also be piped in.
With --web, play in a browser instead, and watch a tree search grow beside the board."""

_PLAY_EPILOG = """\
settings:
  seed=0x10000000       the tape; default: a new one each time
  hints=NAME            the policy that gives hints; default: learned
  rival=NAME            default: champion_fast; none plays no rival
  judge=NAME            with --web, finds your costliest moves; default: champion_fast
  hints.depth=2         a policy's settings, as for `drop7 run`
  rules.level_bonus=17000  rules.max_moves=2000

examples:
  drop7 play
  drop7 play --web hints=mcts
  drop7 play seed=0x10000007 hints=fair hints.depth=3 --coach
  echo 3 2 h 4 q | drop7 play seed=0x10000007 rival=learned"""

_SERVE = """\
Answer as a D7P engine, in lines on standard input and output, with the candidate's choices.
The file and settings are those of `drop7 run`; only candidate and rules play a part.
Whatever else is printed goes to standard error."""

_SERVE_EPILOG = """\
commands on standard input:
  d7p                                          id lines, then d7pok
  isready                                      readyok, once the policy is loaded
  position startpos next 1-7 rise 1-5
  position board 49-DIGITS next 1-7 rise 1-5   top row first: 0 empty, 8 solid, 9 cracked
  go                                           bestmove 0-6, or bestmove none
  quit

examples:
  drop7 serve candidate=champion_fast
  printf 'position startpos next 3 rise 5\\ngo\\n' | drop7 serve candidate=fair"""


def explain_command(argv: list[str]) -> int:
    """Show each column's value in one position, and why a policy chooses one."""
    usage = "(BOARD | RUN SEED MOVE) [SETTING=VALUE ...] [--json] [--out FILE]"
    parser = _parser("explain", usage, _EXPLAIN, _EXPLAIN_EPILOG)
    parser.add_argument("--json", action="store_true", help="print the figures as one line of JSON")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="for the tree; default: in results_dir/pages"
    )
    arguments = parser.parse_intermixed_args(argv)

    from experiments.config.schema import seed_text
    from experiments.reports.console import make_console
    from experiments.reports.output import page_path, write_page
    from experiments.viewer import explain as explaining
    from experiments.viewer.terminal import explanation_text, position_text
    from policies import MctsSettings

    is_stored = _names_a_game(sort_words(arguments.words, passed_on=None).plain)
    own = ["arm"] if is_stored else ["disc", "countdown"]
    words = sort_words(arguments.words, [*own, "results_dir"], ["policy", "candidate", "rules"])
    if is_stored:
        arm, at, spec = _stored_move(words)
        position = arm.moves[at].position
        source = f", at move {at + 1} of the {arm.name}'s game on {seed_text(arm.game.seed)}"
    else:
        spec = explaining.load_spec("champion", words.overrides)
        position, source = explaining.read_position(_board_text(words.plain), words.own), ""
    if arguments.out and not isinstance(spec.settings, MctsSettings):
        raise SettingError("--out", "is for the tree of policy=mcts; other policies write no page")
    name = f"tree-{crc32(repr((position, spec)).encode()):08x}.html"
    path = page_path(arguments.out, _results_dir(words), name)
    view = explaining.explain(position, spec)

    console = make_console(stderr=arguments.json)
    if arguments.json:
        print(json.dumps(view.explanation.json_line()))
    else:
        console.print(printable(view.name + source), style="bold", soft_wrap=True)
        console.print("", position_text(position), "", explanation_text(view.explanation), sep="\n")
    if is_stored:
        console.print(printable(arm.compare(at, view.explanation.choice)))
    if page := view.tree_page():
        console.print(write_page(path, page), soft_wrap=True)
    return 0


def replay_command(argv: list[str]) -> int:
    """Write a page that steps through both arms' games on one seed."""
    usage = "RUN SEED [results_dir=PATH] [--ask WHERE] [--out FILE]"
    parser = _parser("replay", usage, _REPLAY, _REPLAY_EPILOG)
    parser.add_argument(
        "--ask",
        choices=("auto", "all", "switches", "none"),
        default="auto",
        metavar="WHERE",
        help="the moves at which the policies are asked for their values: all, switches (and "
        "where the arms part) or none; default: all for a quick game, or else switches",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: in results_dir/pages")
    arguments = parser.parse_intermixed_args(argv)

    from experiments.config.schema import seed_text
    from experiments.reports.output import page_path, write_page
    from experiments.storage.record import shell_path, slug
    from experiments.viewer.choices import read_seed
    from experiments.viewer.replay import Replay

    words = sort_words(arguments.words, ["results_dir"])
    if len(words.plain) != 2:
        several = f", not {len(words.plain) - 1} runs" if len(words.plain) > 2 else ""
        parser.error(f"needs a run and a seed{several}")
    seed, run = read_seed(words.plain[1]), _saved_run(words)
    name = f"replay-{slug(run.folder.name)}-{seed_text(seed)}.html"
    path = page_path(arguments.out, _results_dir(words), name)
    games = Replay(run, seed)
    if arguments.ask != "none":
        games.ask(arguments.ask, say)

    for arm in games.arms:
        print(printable(f"{arm.name} ({arm.spec.label}): {arm.outcome}"))
    print(f"The replay matches games.csv. {games.divergence_text}".strip())
    for warning in games.warnings():
        warn(warning)
    title = f"{run.summary.get('name', run.folder.name)}, seed {seed_text(seed)}"
    command = f"drop7 explain {shell_path(run.folder)} {seed_text(seed)}"
    print(write_page(path, games.page(title, command)))
    return 0


def play_command(argv: list[str]) -> int:
    """Play a game in the terminal or a browser, with hints and a rival on its tape."""
    usage = "[SETTING=VALUE ...] [--coach] [--web [--port N]]"
    parser = _parser("play", usage, _PLAY, _PLAY_EPILOG)
    parser.add_argument("--coach", action="store_true", help="give a hint before every move")
    parser.add_argument("--web", action="store_true", help="serve the game to this machine only")
    parser.add_argument(
        "--port", type=int, metavar="N", help=f"default {_DEFAULT_PORT}; 0 takes any free port"
    )
    arguments = parser.parse_intermixed_args(argv)

    from experiments.seeds import casual_seed, refuse_reserved
    from experiments.viewer.choices import load_policies, read_seed

    words = sort_words(arguments.words, ["seed"], [*_ROLES, *_ROLES.values(), "judge", "rules"])
    if words.plain:
        parser.error(f"{words.plain[0]} is not SETTING=VALUE")
    judging = [word for word in words.overrides if word.startswith("judge")]
    if not arguments.web and (judging or arguments.port is not None):
        parser.error(f"{judging[0] if judging else '--port'} needs --web")
    given = words.own.get("seed")
    seed = casual_seed() if given is None else read_seed(given)
    refuse_reserved(seed)
    playing = [word for word in words.overrides if word not in judging]
    specs = load_policies(None, ["hints=learned", "rival=champion_fast", *playing], _ROLES)
    hints, rival = specs["candidate"], specs.get("baseline")

    if arguments.web:
        from experiments.config.schema import seed_text
        from experiments.viewer import web_server
        from experiments.viewer.web_session import load_session

        def announce(address: str) -> None:
            query = "" if given is None else f"?seed={seed_text(seed)}"
            print(f"Open {address}{query}\nCtrl-C stops it.", flush=True)

        port = _DEFAULT_PORT if arguments.port is None else arguments.port
        check_whole("--port", port, 0, 65_535)
        web_server.serve(load_session(hints, rival, judging), port, announce, coach=arguments.coach)
        return 0

    from experiments.viewer.terminal import InteractiveGame

    game = InteractiveGame(seed, hints, coach=arguments.coach)
    try:
        game.play()
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(game.record())
        raise
    if rival:
        game.play_rival(rival)
    return 0


def serve_command(argv: list[str]) -> int:
    """Run the candidate as a D7P engine on standard input and output."""
    parser = _parser("serve", "[FILE.yaml] [SETTING=VALUE ...]", _SERVE, _SERVE_EPILOG)
    file, overrides = file_and_overrides(parser.parse_intermixed_args(argv).words)

    from experiments.config.load import load_job, policy_label
    from experiments.config.notation import as_written
    from policies.d7p.server import replies

    with _private_output() as send:  # a user's policy may print as soon as it is loaded
        job = load_job(file, overrides)
        if job.swept:
            raise SettingError("sweep", "an engine is one policy; set sweep=none")
        config, resolved = job.common, job.variants[0].resolved["candidate"]
        lines = (line.decode("utf-8-sig", errors="replace") for line in sys.stdin.buffer)
        name, kind = f"drop7 {policy_label(resolved)}", as_written(config.candidate)["policy"]
        build = partial(config.candidate.build, config.rules)
        try:
            for reply in replies(lines, build, name=name, family=kind):
                send(reply)
        except (SettingError, BrokenPipeError):
            raise
        except Exception as error:
            raise RunError(f"the candidate raised {type(error).__name__}: {error}") from error
    return 0


def _parser(command: str, usage: str, description: str, epilog: str) -> Parser:
    parser = Parser(command, usage, description, epilog)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    return parser


def _results_dir(words: Words) -> str:
    return words.own.get("results_dir", "results")


def _saved_run(words: Words) -> "Run":
    """Open the run that the first of the `words` names."""
    from experiments.kinds.run.record import Run, Sweep
    from experiments.records import find

    word = words.plain[0]
    record = find(word, _results_dir(words))
    if isinstance(record, Sweep):
        ids = [folder.name for folder in record.run_folders]
        if len(ids) == 1:
            return Run.open(record.run_folders[0])
        listed = ", ".join(ids[:4]) + (", ..." if ids[4:] else "")
        raise SettingError(word, f"is a sweep of {len(ids):,} runs, and one is needed: {listed}")
    if not isinstance(record, Run):
        raise SettingError(word, f"is one of the {record.PLACE}, and only a run has games to show")
    return record


def _names_a_game(words: list[str]) -> bool:
    """Tell RUN SEED MOVE from the rows of a board, even with a word missing or mistyped."""
    if len(words) > 1 and words[1].lower().startswith("0x") and len(words[1]) != len("8888888"):
        return True
    rows = sum(bool(_ROWS.fullmatch(word)) for word in words)
    three_others = len(words) == 3 and rows < 2 and words[1] not in ("disc", "countdown")
    return three_others or any(os.path.isdir(word) for word in words[:1])  # noqa: PTH112


def _stored_move(words: Words) -> "tuple[StoredGame, int, PolicySpec]":
    """Return the game and the move, from 0, that RUN SEED MOVE names, and the policy to ask."""
    from experiments.config.values import read_value
    from experiments.storage.record import CONFIG
    from experiments.viewer.choices import load_policies, read_seed
    from experiments.viewer.replay import Replay

    if len(words.plain) != 3:
        raise SettingError("explain", "a stored move is RUN SEED MOVE; see drop7 explain --help")
    run, seed = _saved_run(words), read_seed(words.plain[1])
    number, name = read_value(int, words.plain[2], "move"), words.own.get("arm", "candidate")
    arms = {arm.name: arm for arm in Replay(run, seed).arms}
    check_choice("arm", name, arms)
    check_whole("move", number, 1, len(arms[name].moves))
    specs = load_policies(run.checked(CONFIG), words.overrides, {"candidate": name, "policy": name})
    if name not in specs:
        raise SettingError("policy", "needs the name of a policy, as in policy=fair")
    return arms[name], number - 1, specs[name]


def _board_text(words: list[str]) -> str:
    """Return the text of a board: the `words` themselves, a file's, or standard input's."""
    from experiments.viewer.terminal import typed_input

    if words == ["-"] or not (words or sys.stdin.isatty()):
        return typed_input().read(_MAX_BOARD_CHARACTERS)
    if len(words) != 1:
        return " ".join(words)
    if not os.path.exists(words[0]):  # noqa: PTH110
        if not re.search(r"[0-9]{3}", words[0]) or re.search(r"\.[A-Za-z]+$", words[0]):
            raise SettingError(words[0] or "board", "is neither a board nor a file")
        return words[0]
    try:
        with Path(words[0]).open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MAX_BOARD_CHARACTERS)
    except OSError as error:
        raise SettingError(words[0], f"cannot be read: {error.strerror}") from None


@contextmanager
def _private_output() -> Iterator[Callable[[str], object]]:
    """Yield the only writer to standard output. All other output, even from C, goes to stderr."""
    sys.stdout.flush()
    protocol = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield lambda line: os.write(protocol, f"{printable(line)}\n".encode())
    finally:
        sys.stdout.flush()
        os.dup2(protocol, 1)
        os.close(protocol)
