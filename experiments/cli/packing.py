"""`drop7 pack`: writes saved results as one file, for someone else to check or to carry on."""

import argparse
import json

from experiments.cli.arguments import RUNS_HELP, Parser, sort_words

_PACK = """\
Write results of any kind as one zip file, and list what it holds: their records, each sweep's
definition, your code with its models and tables, and the versions of the packages that it imports.
`drop7 reproduce` and `drop7 compare` take the file, and `drop7 run` plays a sweep in it again."""

_PACK_EPILOG = f"""\
{RUNS_HELP}

examples, after `drop7 run experiment=quickstart` and `drop7 run -m experiment=tapes_horizon`:
  drop7 pack quickstart tapes_horizon --out study.zip
  drop7 pack quickstart --out quickstart.zip --json"""


def pack_command(argv: list[str]) -> int:
    """Run `drop7 pack`, and return its exit status."""
    usage = "RESULT ... --out FILE.zip [results_dir=PATH] [--json]"
    parser = Parser("pack", usage, _PACK, _PACK_EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "--out", required=True, metavar="FILE.zip", help="a new file, or a pack to replace"
    )
    parser.add_argument("--json", action="store_true", help="print what it holds as a line of JSON")
    arguments = parser.parse_intermixed_args(argv)
    words = sort_words(arguments.words, ["results_dir"])
    if not words.plain:
        parser.error("needs a result")

    from experiments import pack
    from experiments.reports.console import make_console, print_view

    packed = pack(words.plain, arguments.out, **words.own)
    if arguments.json:
        print(json.dumps(packed.as_json()))
    else:
        print_view(packed, make_console())
    return 0
