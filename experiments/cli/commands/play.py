"""`drop7 play` plays a game in the terminal or a browser, with hints and a rival on its tape."""

import argparse

from drop7.errors import check_whole
from experiments.cli.arguments import Parser, sort_words

_DESCRIPTION = """\
Play Drop7 yourself. Type a column, 0 to 6; h gives a hint, a plays the hint, and q stops.
At the end a rival plays the same tape. The moves may also be piped in.
With --web, play in a browser instead, and watch a tree search grow beside the board."""

_EPILOG = """\
settings:
  seed=0x10000000       the tape; default: a new one each time
  hints=NAME            the policy that gives hints; default: learned
  rival=NAME            default: champion, which takes some seconds; none plays no rival
  judge=NAME            with --web, finds your costliest moves; default: champion_fast
  hints.depth=2         a policy's settings, as for `drop7 run`
  rules.level_bonus=17000  rules.max_moves=2000

examples:
  drop7 play
  drop7 play --web hints=mcts
  drop7 play seed=0x10000007 hints=fair hints.depth=3 --coach
  echo 3 2 h 4 q | drop7 play seed=0x10000007 rival=learned"""

_ROLES = {"hints": "candidate", "rival": "baseline"}
_DEFAULT_PORT = 7007


def main(argv: list[str]) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    parser = _parser()
    arguments = parser.parse_intermixed_args(argv)

    from experiments.seeds import casual_seed, refuse_reserved
    from experiments.viewer.settings import load_policies, read_seed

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
    specs = load_policies(None, ["hints=learned", "rival=champion", *playing], _ROLES)
    hints, rival = specs["candidate"], specs.get("baseline")

    if arguments.web:
        from experiments.config.schema import seed_text
        from experiments.viewer.web_server import serve
        from experiments.viewer.web_session import load_session

        def announce(address: str) -> None:
            query = "" if given is None else f"?seed={seed_text(seed)}"
            print(f"Open {address}{query}\nCtrl-C stops it.", flush=True)

        port = _DEFAULT_PORT if arguments.port is None else arguments.port
        check_whole("--port", port, 0, 65_535)
        serve(load_session(hints, rival, judging), port, announce, coach=arguments.coach)
        return 0

    from experiments.viewer.game import InteractiveGame

    game = InteractiveGame(seed, hints, coach=arguments.coach)
    try:
        game.play()
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(game.record())
        raise
    if rival:
        game.play_rival(rival)
    return 0


def _parser() -> Parser:
    usage = "[SETTING=VALUE ...] [--coach] [--web [--port N]]"
    parser = Parser("play", usage, _DESCRIPTION, _EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("--coach", action="store_true", help="give a hint before every move")
    parser.add_argument("--web", action="store_true", help="serve the game to this machine only")
    parser.add_argument(
        "--port", type=int, metavar="N", help=f"default {_DEFAULT_PORT}; 0 takes any free port"
    )
    return parser
