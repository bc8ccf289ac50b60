"""`drop7 report`: rebuild report.html, and add luck adjustment to a finished run."""

import argparse

from drop7 import SettingError
from experiments.cli.arguments import RUNS_HELP, Parser, say, sort_words, warn
from experiments.utils.text import printable

_DESCRIPTION = """\
Rebuild each run's report.html from its games.csv and summary.json. No game is played.
With luck_adjust=true, first add luck-adjusted scores to the run. Its verdict never changes."""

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

    from experiments.config.values import read_value
    from experiments.kinds.run.names import find_all
    from experiments.kinds.run.rebuild import add_adjustment, plan_adjustments, rebuild_report
    from experiments.kinds.run.record import read_runs, read_whole_run
    from experiments.storage.record import REPORT, shell_path

    words = sort_words(arguments.words, ["results_dir", "luck_adjust"], ["luck", "workers"])
    if not words.plain:
        parser.error("needs a run")
    adjust = read_value(bool, words.own.get("luck_adjust", "false"), "luck_adjust")
    if not adjust and (stray := [word for word in words.overrides if word.startswith("luck")]):
        raise SettingError(stray[0].partition("=")[0], "has no effect without luck_adjust=true")
    results_dir = words.own.get("results_dir", "results")
    folders = find_all(words.plain, results_dir)
    runs = {run.folder: run for run in read_runs(folders, warn, read_whole_run)}
    # Every refusal comes before the first change.
    plans = plan_adjustments(runs.values(), words.overrides) if adjust else {}

    for folder in runs:
        if plan := plans.get(folder):
            say(f"Adjusting {folder.name} for luck...")
            add_adjustment(folder, plan, warn)
        elif adjust:
            say(f"{folder.name} has this luck adjustment already.")
        rebuild_report(folder)
        print(f"Wrote {printable(str(folder / REPORT))}")
    for results in dict.fromkeys(each.parents[1] for each in runs if each.parent.name == "runs"):
        say(f"To refresh MLflow's copy: drop7 sync results_dir={shell_path(results)}")
    return 0
