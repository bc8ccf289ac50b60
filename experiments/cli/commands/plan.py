"""`drop7 plan`: the games and the time that an experiment needs."""

import argparse
import json
import math
import os
from dataclasses import replace
from pathlib import Path

from drop7 import SettingError
from drop7.errors import check_whole
from experiments.cli.arguments import Parser, file_and_overrides, previewed, sort_words
from experiments.seeds import refuse_reserved

DEFAULT_PILOT, MAX_PILOT = 32, 100_000

_DESCRIPTION = """\
Work out the games and the time that an experiment needs to find an effect.
It takes the words of `drop7 run`, and measures the spread and the cost on a short pilot, played on
other seeds than the experiment's. A saved run, by its folder or id, can stand in for the pilot."""

_EPILOG = """\
With luck_adjust=true it plans for raw and for luck-adjusted scores.
After a saved run, only these can be set: gate, luck_adjust, baseline_factor, workers, results_dir
and tracking. With -m it plans for the bounds of a sweep, which allow for all its variants.

examples, the third after `drop7 run experiment=quickstart`:
  drop7 plan candidate=rollout baseline=learned luck_adjust=true --effect 10%
  drop7 plan my_experiment.yaml --pilot 64 --power 0.9
  drop7 plan quickstart --effect 20000
  drop7 plan --effect 20000 --sd 160000
  drop7 plan -m candidate.depth=2,3 --effect 10%"""

_AFTER_A_FOLDER = ("gate", "luck_adjust", "baseline_factor", "workers", "results_dir", "tracking")


def main(argv: list[str]) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    arguments = _parser().parse_intermixed_args(argv)
    effect = None if arguments.effect is None else _positive("--effect", arguments.effect, "%")
    sd = None if arguments.sd is None else _positive("--sd", arguments.sd)
    if not 0.5 <= arguments.power <= 0.999:
        raise SettingError("--power", f"must be from 0.5 to 0.999, not {arguments.power}")
    folder, file, overrides = _sources(arguments.words)
    pilot = arguments.pilot
    if pilot is None:
        pilot = 0 if folder or sd else DEFAULT_PILOT
    elif folder:
        raise SettingError("--pilot", f"cannot be given with {folder}, which is the pilot")
    check_whole("--pilot", pilot, 0, MAX_PILOT)

    from experiments.config.load import load_job

    job = load_job(file, overrides, multirun=arguments.multirun)
    if previewed(job, arguments):
        return 0
    configs = [variant.config for variant in job.variants]
    for config in configs:
        refuse_reserved(config.seeds.start, config.all_seeds.games, setting="seeds.start")

    from experiments.cli.terminal.callback import TerminalCallback
    from experiments.cli.terminal.plan import plan_report
    from experiments.kinds.run.pilot import play_pilot, saved_pilot, stored_pilot
    from experiments.kinds.run.plan import Effect, Request, make_plan
    from experiments.kinds.run.registration import validate
    from experiments.reports.console import make_console

    is_share = effect is not None and arguments.effect.endswith("%")
    size = Effect(effect / 100 if is_share else effect, is_share) if effect else None
    request = Request(effect=size, sd=sd, power=arguments.power, variants=len(configs))
    for index, fingerprints in enumerate(validate(configs)):
        variant, config = job.variants[index], configs[index]
        with TerminalCallback(job) as callback:
            if folder:
                sample = saved_pilot(folder)
            elif pilot:
                sample = play_pilot(replace(variant, varied={}), fingerprints, pilot, callback)
            else:
                sample = stored_pilot(config, fingerprints)
            plan = make_plan(config, sample, request)
        if arguments.json:
            print(json.dumps(plan | ({"varied": variant.varied} if job.swept else {})), flush=True)
            continue
        if job.swept:
            print(end="\n" * (index > 0))
            config = replace(config, name=f"[{index + 1}/{len(configs)}] {variant.label}")
        make_console().print(*plan_report(config, plan), sep="\n")
    return 0


def _sources(words: list[str]) -> tuple[Path | None, Path | None, list[str]]:
    """A saved run's folder, the experiment file, and the overrides."""
    from experiments.kinds.run.names import find_run
    from experiments.kinds.run.record import is_run

    named = sort_words(words, passed_on=None).plain
    if not named or named[0].endswith((".yaml", ".yml")):
        return None, *file_and_overrides(words)
    if os.path.isfile(named[0]) and not is_run(Path(named[0]).parent):  # noqa: PTH113
        return None, *file_and_overrides(words)
    overrides = [word for word in words if word != named[0]]
    for word in overrides:
        if word.lstrip("+~").partition("=")[0].partition(".")[0] not in _AFTER_A_FOLDER:
            problem = f"cannot follow a saved run, which takes {', '.join(_AFTER_A_FOLDER)}"
            raise SettingError(word, problem)
    settings = dict(word.partition("=")[::2] for word in overrides)
    folder = find_run(named[0], settings.get("results_dir", "results")).folder
    return folder, folder / "config.yaml", overrides


def _positive(option: str, text: str, suffix: str = "") -> float:
    try:
        value = float(text.removesuffix(suffix))
    except ValueError:
        value = math.nan
    if not 1e-6 <= value <= 1e12:
        example = "20000 or 5%" if suffix else "160000"
        raise SettingError(option, f"must be a positive number, such as {example}, not {text!r}")
    return value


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
        help=f"games to play (default {DEFAULT_PILOT}); with 0, stored games or a typical spread",
    )
    add("--sd", metavar="POINTS", help="the standard deviation that the run will have, if known")
    add("--power", type=float, default=0.8, help="the chance of finding the effect (default 0.8)")
    add("--json", action="store_true", help="print the plan as one line of JSON")
    return parser
