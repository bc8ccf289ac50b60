"""`drop7 tune`: search for a policy's best settings within a CPU budget."""

import argparse
import json

from experiments.cli.arguments import Parser, file_and_overrides, previewed

_DESCRIPTION = """\
Search for the candidate's best settings. Optuna proposes trials, which race the untuned settings
on shared positions or seeds until the budget is spent. It ends with the command that confirms the
winner on fresh seeds. A command that was interrupted carries on with what is left of its budget."""

_EPILOG = """\
settings:
  candidate=NAME            default: rollout
  candidate.SETTING=SWEEP   a,b  range(7,99,7)  interval(0.5,0.99)  int(interval(2,8))  tag(log,...)
  tune.budget=10m           CPU seconds of all workers together, or minutes or hours: 600, 10m, 2h
  tune.max_ms_per_move=2    costlier trials are dropped; default: no limit
  tune.by=games             compare whole games; default: audit, which compares judged decisions
  luck_adjust=true          compare games, here and in the confirmation, by adjusted scores
  baseline=  audit.*  seeds.*  workers=  backend=  results_dir=  tracking.*   as for `drop7 audit`

examples:
  drop7 tune candidate.tapes=14,49,98 'candidate.horizon=int(interval(2,6))' tune.max_ms_per_move=2
  drop7 tune candidate=mcts 'candidate.iterations=tag(log,int(interval(20,500)))' tune.by=games"""


def main(argv: list[str]) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    arguments = _parser().parse_intermixed_args(argv)
    file, overrides = file_and_overrides(arguments.words)

    from experiments.kinds.tune.settings import as_overrides, config_of, load_tuning

    space, job = load_tuning(file, overrides)
    if previewed(job, arguments):
        return 0

    from experiments.cli.terminal.laboratory import TuningDisplay
    from experiments.kinds.tune.kind import confirmation, run_tuning
    from experiments.kinds.tune.view import outcome, trials_table
    from experiments.reports.console import print_table
    from experiments.utils.text import printable

    try:
        with TuningDisplay() as display:
            folder, summary = run_tuning(space, job, display)
    except KeyboardInterrupt as interrupt:
        command = "the same command" + ("" if job.common.reuse else " without reuse=false")
        interrupt.add_note(f"The study is saved; {command} carries on with it.")
        raise
    command = confirmation(folder, config_of(job.variants[0]))
    if arguments.json:
        print(json.dumps(summary | {"tune_dir": str(folder), "confirm": command}), flush=True)
    else:
        print_table(trials_table(summary))
        best = " ".join(as_overrides(summary["best"]))
        print(printable(outcome(summary)), f"  {printable(best)}", "", sep="\n", flush=True)
    display.conclude(folder, job.common)
    if not arguments.json:
        rival = "untuned settings" if summary["confirm_against"] == "untuned" else "baseline"
        print(f"To confirm the winner against the {rival}, on fresh seeds:\n  {command}")
    return 0


def _parser() -> Parser:
    parser = Parser("tune", "[FILE.yaml] [SETTING=VALUE ...] [--json]", _DESCRIPTION, _EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_config_options()
    parser.add_argument(
        "--json", action="store_true", help="print only the result, as one line of JSON"
    )
    return parser
