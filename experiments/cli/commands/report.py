"""`drop7 report`: rebuild report.html, and add luck adjustment to a finished run."""

import argparse

from experiments.cli.arguments import RUNS_HELP, Parser, say, sort_words
from experiments.utils.text import printable

_DESCRIPTION = """\
Rebuild the report.html of a run, a sweep, an audit, a tuning or a training. No game is played.
With luck_adjust=true, first add luck-adjusted scores to each run. Its verdict never changes."""

_EPILOG = f"""\
{RUNS_HELP}
  luck_adjust=true      add luck adjustment, marked as added afterwards
  luck.discs=0.8        its settings, as for `drop7 run`; default: those that the run was given
  workers=2             for the adjustment; default: every core

examples, after `drop7 run experiment=quickstart` and `drop7 run -m experiment=tapes_horizon`:
  drop7 report quickstart
  drop7 report tapes_horizon luck_adjust=true"""


def main(argv: list[str]) -> int:
    """Run the command, and return its exit status."""
    parser = Parser("report", "RUN | SWEEP ... [SETTING=VALUE ...]", _DESCRIPTION, _EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args(argv)
    names, _, overrides = sort_words(arguments.words, passed_on=None)
    if not names:
        parser.error("needs a run")

    from experiments.api_runs import report
    from experiments.cli.observer import Terminal
    from experiments.storage.record import REPORT, shell_path

    rebuilt = report(names, *overrides, observer=Terminal())
    for record in rebuilt:
        print(f"Wrote {printable(str(record.folder / REPORT))}")
    places = (x.folder.parents[1] for x in rebuilt if x.folder.parent.name == x.PLACE)
    for results in dict.fromkeys(places):
        say(f"To refresh MLflow's copy: drop7 sync results_dir={shell_path(results)}")
    return 0
