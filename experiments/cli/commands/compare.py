"""`drop7 compare`: rank runs, or a sweep's variants, and write a page that compares them."""

import argparse
from pathlib import Path

from experiments.cli.commands.arguments import RUNS_HELP, Parser, sort_words, warn

_DESCRIPTION = """\
Set runs, or a sweep's variants, side by side: in the terminal, and as a page that adds
effect against each setting and strength against cost. No game is played.
Runs on the same seeds and rules are compared game by game. Others are marked as unpaired."""

_EPILOG = f"""\
{RUNS_HELP}

examples, after `drop7 run experiment=quickstart` and `drop7 run -m experiment=tapes_horizon`:
  drop7 compare tapes_horizon --out sweep.html
  drop7 compare quickstart tapes_horizon --raw"""


def main(argv: list[str]) -> int:
    """Run the command, and return its exit status."""
    usage = "RUN | SWEEP ... [results_dir=PATH] [--raw] [--out FILE]"
    parser = Parser("compare", usage, _DESCRIPTION, _EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "--raw", action="store_true", help="use raw scores, though every run is luck-adjusted"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: in results_dir/pages")
    arguments = parser.parse_intermixed_args(argv)

    from experiments.cli.terminal.console import print_table
    from experiments.reports.compare_page import compare_page
    from experiments.reports.compare_tables import pairs_table, ranking_table
    from experiments.reports.output import page_path, write_page
    from experiments.reports.pairwise import contrasts
    from experiments.reports.ranking import rank_runs
    from experiments.storage.run_folder import read_runs, read_whole_run
    from experiments.storage.run_names import find_all

    words = sort_words(arguments.words, ["results_dir"])
    if not words.plain:
        parser.error("needs runs or a sweep")
    results_dir = words.own.get("results_dir", "results")
    runs = read_runs(find_all(words.plain, results_dir), warn, read_whole_run)
    ranking = rank_runs(runs, raw=arguments.raw)
    path = page_path(arguments.out, results_dir, f"compare-{ranking.key}.html")
    pairs = pairs_table(ranking, contrasts(ranking))
    print_table(ranking_table(ranking))
    if pairs.rows:
        print_table(pairs)
    print(write_page(path, compare_page(ranking, pairs)))
    return 0
