"""`drop7 compare`: rank runs, or a sweep's variants, and write a page that compares them."""

import argparse
import json
from pathlib import Path

from experiments.cli.arguments import RUNS_HELP, Parser, say, sort_words, warn

_DESCRIPTION = """\
Set runs, or a sweep's variants, side by side: in the terminal, and as a page that adds
effect against each setting and strength against cost. No game is played.
Runs on the same seeds and rules are compared game by game. Others are marked as unpaired.

--out writes a file by its ending: the page (.html), the ranking (.csv, .md, .tex),
or the charts (.pdf, .png, .svg)."""

_EPILOG = f"""\
{RUNS_HELP}

examples, after `drop7 run experiment=quickstart` and `drop7 run -m experiment=tapes_horizon`:
  drop7 compare tapes_horizon --out sweep.html
  drop7 compare tapes_horizon --out table.tex --out tapes.pdf --chart tapes
  drop7 compare quickstart tapes_horizon --raw --json"""


def main(argv: list[str]) -> int:
    """Run the command, and return its exit status."""
    usage = "RUN | SWEEP ... [results_dir=PATH] [--raw] [--out FILE] [--chart NAME] [--json]"
    parser = Parser("compare", usage, _DESCRIPTION, _EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "--raw", action="store_true", help="use raw scores, though every run is luck-adjusted"
    )
    parser.add_argument(
        "--out",
        type=Path,
        action="append",
        metavar="FILE",
        help="may be repeated; default: a page in results_dir/pages",
    )
    parser.add_argument(
        "--chart",
        action="append",
        default=[],
        metavar="NAME",
        help="ranking, cost, or a setting that varies; may be repeated; default: all",
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of the tables")
    arguments = parser.parse_intermixed_args(argv)

    from experiments.kinds.run.compare_tables import pairs_table, ranking_table
    from experiments.kinds.run.comparison import ENDINGS, FIGURES, Comparison
    from experiments.kinds.run.names import find_all
    from experiments.kinds.run.ranking import rank_runs
    from experiments.kinds.run.ranking_files import ranking_record
    from experiments.kinds.run.record import read_runs, read_whole_run
    from experiments.reports.console import print_table
    from experiments.reports.output import page_path, write_page

    words = sort_words(arguments.words, ["results_dir"])
    if not words.plain:
        parser.error("needs runs or a sweep")
    results_dir = words.own.get("results_dir", "results")
    runs = read_runs(find_all(words.plain, results_dir), warn, read_whole_run)
    ranking = rank_runs(runs, raw=arguments.raw)
    comparison, name = Comparison(ranking), f"compare-{ranking.key}.html"
    paths = [page_path(given, results_dir, name, ENDINGS) for given in arguments.out or [None]]
    if arguments.chart and not any(path.suffix.lower() in FIGURES for path in paths):
        parser.error(f"--chart needs an --out that ends in {', '.join(FIGURES)}")
    files = {path: comparison.file(path.suffix.lower(), arguments.chart) for path in paths}
    if arguments.json:
        print(json.dumps(ranking_record(ranking, comparison.contrasts)))
    else:
        print_table(ranking_table(ranking))
        if comparison.contrasts:
            print_table(pairs_table(ranking, comparison.contrasts))
    for path, content in files.items():
        (say if arguments.json else print)(write_page(path, content))
    return 0
