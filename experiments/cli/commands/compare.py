"""`drop7 compare`: show saved results side by side, and write them as a page or for a paper."""

import argparse
import json
from pathlib import Path

from experiments.cli.arguments import RUNS_HELP, Parser, say, sort_words

_DESCRIPTION = """\
Set runs, or a sweep's variants, side by side: in the terminal, and as a page that adds
effect against each setting and strength against cost. No game is played.
Runs on the same seeds and rules are compared game by game. Others are marked as unpaired.
An audit, a tuning or a training is shown alone.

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
    usage = "RESULT ... [results_dir=PATH] [--raw] [--out FILE] [--chart NAME] [--json]"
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
        help="ranking, cost, a setting that varies, ...; may be repeated; default: all",
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of the tables")
    arguments = parser.parse_intermixed_args(argv)

    from experiments import compare
    from experiments.cli.observer import Terminal
    from experiments.reports.console import make_console, print_view
    from experiments.reports.output import ENDINGS, FIGURES, file_of, page_path, write_page
    from experiments.storage.record import slug
    from experiments.utils.nested import digest

    words = sort_words(arguments.words, ["results_dir"])
    if not words.plain:
        parser.error("needs runs, a sweep or another result")
    results_dir = words.own.get("results_dir", "results")
    view = compare(words.plain, raw=arguments.raw, results_dir=results_dir, observer=Terminal())
    name = f"compare-{slug(view.name)}-{digest(list(view.rows))[:6]}.html"
    paths = [page_path(given, results_dir, name, ENDINGS) for given in arguments.out or [None]]
    if arguments.chart and not any(path.suffix.lower() in FIGURES for path in paths):
        parser.error(f"--chart needs an --out that ends in {', '.join(FIGURES)}")
    files = {path: file_of(view, path.suffix, arguments.chart) for path in paths}
    if arguments.json:
        print(json.dumps(view.as_json()))
    else:
        print_view(view, make_console())
    for path, content in files.items():
        (say if arguments.json else print)(write_page(path, content))
    return 0
