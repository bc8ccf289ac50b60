"""`drop7 plan`: the games and the time that an experiment needs."""

import argparse
import json
import os
from pathlib import Path

from drop7 import SettingError
from experiments.cli.arguments import Parser, file_and_overrides, previewed, sort_words
from experiments.config.catalogue import chosen_dir

_DESCRIPTION = """\
Work out the games and the time that an experiment needs to find an effect.
It takes the words of `drop7 run`, and measures the spread and the cost on a short pilot, played on
other seeds than the experiment's. A saved run, by its folder or id, can stand in for the pilot."""

_EPILOG = """\
With luck_adjust=true it plans for raw and for luck-adjusted scores.
After a saved run, only these can be set: gate, luck_adjust, baseline_factor, workers, backend,
results_dir and tracking.
With -m it plans for the bounds of a sweep, which allow for all its variants.

examples, the third after `drop7 run experiment=quickstart`:
  drop7 plan candidate=rollout baseline=learned luck_adjust=true --effect 10%
  drop7 plan my_experiment.yaml --pilot 64 --power 0.9
  drop7 plan quickstart --effect 20000
  drop7 plan --effect 20000 --sd 160000
  drop7 plan -m candidate.depth=2,3 --effect 10%"""


def main(argv: list[str]) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    arguments = _parser().parse_intermixed_args(argv)

    from experiments.api_runs import load_planned, plan
    from experiments.cli.observer import Terminal
    from experiments.kinds.run.record import Run
    from experiments.reports.console import make_console, print_view

    run = next(iter(sort_words(arguments.words, passed_on=None).plain), "")
    is_file = os.path.isfile(run) and not Run.is_at(Path(run).parent)  # noqa: PTH113
    if is_file or run.endswith((".yaml", ".yml")) or not run:
        saved, (file, overrides) = None, file_and_overrides(arguments.words)
    else:
        saved, file, overrides = run, None, [word for word in arguments.words if word != run]
    if arguments.cfg:
        previewed(load_planned(overrides, {}, saved, file, arguments.multirun)[0], arguments)
        return 0
    flags = {name: getattr(arguments, name) for name in ("effect", "sd", "power", "pilot")}
    try:
        planned = plan(
            *overrides,
            **flags,
            run=saved,
            file=file,
            multirun=arguments.multirun,
            config_dir=chosen_dir.get(),
            trust=arguments.trust,
            observer=Terminal(),
        )
    except SettingError as error:
        raise SettingError("--" * (error.setting in flags) + error.setting, error.problem) from None
    if arguments.json:
        print(*map(json.dumps, planned.variants), sep="\n")
        return 0
    for view in planned.children:
        print_view(view, make_console())
        print()
    print_view(planned, make_console())
    return 0


def _parser() -> Parser:
    usage = "[-m] [FILE.yaml | RUN] [SETTING=VALUE ...] [--effect SIZE] [--pilot N] [--json]"
    parser = Parser("plan", usage, _DESCRIPTION, _EPILOG)
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_config_options()
    add(
        "--effect",
        metavar="SIZE",
        help="in points, or as 5%% of the baseline's mean. Default: what the gate asks for, "
        "or 10%%, or more if the pilot shows more",
    )
    add(
        "--pilot",
        type=int,
        metavar="N",
        help="games to play (default 32); with 0, stored games or a typical spread",
    )
    add("--sd", metavar="POINTS", help="the standard deviation that the run will have, if known")
    add("--power", type=float, default=0.8, help="the chance of finding the effect (default 0.8)")
    add("--json", action="store_true", help="print the plan as one line of JSON")
    return parser
