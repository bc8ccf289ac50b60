"""`drop7 replay` writes a page that steps through both arms' games on one seed."""

import argparse
from pathlib import Path

from experiments.cli.arguments import RUN_HELP, Parser, say, sort_words, warn
from experiments.utils.text import printable

_DESCRIPTION = """\
Write a page that steps through a run's games on one seed, side by side and wave by wave.
It marks where the arms first part, and shows each switch with its values and bounds.
The games are played again from their stored columns, and checked against games.csv."""

_EPILOG = f"""\
{RUN_HELP}
  SEED                  one of the run's seeds, in hex or decimal

examples, after `drop7 run experiment=quickstart`:
  drop7 replay quickstart 0x10010000
  drop7 replay quickstart 0x10010001 --ask all --out replay.html"""


def main(argv: list[str]) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    parser = _parser()
    arguments = parser.parse_intermixed_args(argv)

    from experiments.config.schema import seed_text
    from experiments.kinds.run.names import find_run
    from experiments.reports.output import page_path, write_page
    from experiments.storage.record import shell_path, slug
    from experiments.viewer.analysis import GameAnalysis
    from experiments.viewer.replay_page import replay_page
    from experiments.viewer.settings import load_policies, read_seed
    from experiments.viewer.stored_games import stored_games

    words = sort_words(arguments.words, ["results_dir"])
    if len(words.plain) != 2:
        several = f", not {len(words.plain) - 1} runs" if len(words.plain) > 2 else ""
        parser.error(f"needs a run and a seed{several}")
    results_dir, seed = words.own.get("results_dir", "results"), read_seed(words.plain[1])
    run = find_run(words.plain[0], results_dir)
    name = f"replay-{slug(run.folder.name)}-{seed_text(seed)}.html"
    path = page_path(arguments.out, results_dir, name)
    specs = load_policies(run.folder / "config.yaml")
    analysis = GameAnalysis(specs, stored_games(run, seed, specs["candidate"]))
    if arguments.ask != "none":
        analysis.ask(arguments.ask, say)

    for arm in analysis.arms:
        print(printable(f"{arm.name} ({arm.spec.label}): {arm.outcome}"))
    print(f"The replay matches games.csv. {analysis.divergence_text}".strip())
    for warning in analysis.warnings():
        warn(warning)
    title = f"{run.summary.get('name', run.folder.name)}, seed {seed_text(seed)}"
    command = f"drop7 explain {shell_path(run.folder)} {seed_text(seed)}"
    print(write_page(path, replay_page(analysis, title, command)))
    return 0


def _parser() -> Parser:
    usage = "RUN SEED [results_dir=PATH] [--ask WHERE] [--out FILE]"
    parser = Parser("replay", usage, _DESCRIPTION, _EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "--ask",
        choices=("auto", "all", "switches", "none"),
        default="auto",
        metavar="WHERE",
        help="the moves at which the policies are asked for their values: all, switches (and "
        "where the arms part) or none; default: all for a quick game, or else switches",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: in results_dir/pages")
    return parser
