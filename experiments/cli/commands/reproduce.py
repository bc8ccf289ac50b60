"""`drop7 reproduce`: do the work behind a finding or a saved result again, and compare."""

import argparse
import json
from pathlib import Path

from drop7 import SettingError
from experiments.cli.arguments import RUNS_HELP, Parser, sort_words
from experiments.config.catalogue import chosen_dir

_DESCRIPTION = """\
Play every game of a published finding, or of a saved run, again: never from the store.
Then print expected against measured. The exit status is 1 if anything differs.
An audit, a tuning or a training is repeated too. With no arguments, list the findings."""

_EPILOG = f"""\
  FINDING               a published finding, or `all` for each of them
{RUNS_HELP}
  workers=N  backend=  tracking.*    as for `drop7 run`

The fresh run is saved under results_dir, marked as a reproduction. It is no attempt at its gate.

examples, the last two after `drop7 run experiment=quickstart`:
  drop7 reproduce rollout_pi
  drop7 reproduce quickstart workers=2 --save fresh
  drop7 reproduce quickstart --games 2"""


def main(argv: list[str]) -> int:
    """Run the command, and return 1 if anything differs."""
    arguments = _parser().parse_intermixed_args(argv)
    names, _, overrides = sort_words(arguments.words, passed_on=None)

    from experiments.api_runs import reproduce
    from experiments.cli.observer import Terminal
    from experiments.jobs import Reproduction
    from experiments.kinds.run.reproduction import findings, json_line
    from experiments.reports.console import make_console, print_view, rich_table
    from experiments.reports.view import Table

    class ProgressOnly(Terminal):
        def saved(self, *_: object) -> None:  # type: ignore[override,unused-ignore]
            self.__exit__()

    def show(result: Reproduction) -> None:
        if arguments.json:
            print(json.dumps(json_line(result)), flush=True)
        else:
            print()
            print_view(result, make_console())

    if not names and arguments.json:
        for name, claim in findings().items():
            print(json.dumps({"finding": name, "claim": claim}))
        return 0
    if not names:
        headers = ["finding", "published by keshavsaharia/drop7-bench"]
        table = Table(headers, list(map(list, findings().items())), labels=2)
        make_console().print(rich_table(table), "\nTo play one: drop7 reproduce rollout_pi")
        return 0
    try:
        result = reproduce(
            names,
            *overrides,
            games=arguments.games,
            save=arguments.save,
            config_dir=chosen_dir.get(),
            trust=arguments.trust,
            observer=ProgressOnly(as_json=True) if arguments.json else Terminal(),
            on_result=show,
        )
    except SettingError as error:
        flag = "--" * (error.setting in ("games", "save"))
        raise SettingError(flag + error.setting, error.problem) from None
    if result.children and not arguments.json:
        print(f"\n{result.conclusion[0].text}")
    return int(not result.matches)


def _parser() -> Parser:
    usage = "[FINDING | RUN | SWEEP ...] [SETTING=VALUE ...] [--games N] [--save DIR] [--json]"
    parser = Parser("reproduce", usage, _DESCRIPTION, _EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "--games",
        type=int,
        metavar="N",
        help="play only the first N seeds, and compare their games but no statistic or verdict",
    )
    parser.add_argument(
        "--save", type=Path, metavar="DIR", help="also copy each run that matches to DIR/NAME"
    )
    parser.add_argument("--json", action="store_true", help="print only a line of JSON for each")
    return parser
