"""Reproduces results, plans experiments and rebuilds pages, from Python."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from drop7 import SettingError
from drop7.errors import check_whole
from experiments import records
from experiments.config.catalogue import using_config_dir
from experiments.config.load import Job, load_job
from experiments.config.models import pack_around
from experiments.config.trust import trusting
from experiments.config.values import means_none, read_value
from experiments.jobs import Ready, Reproduction
from experiments.kinds.run import reproduction
from experiments.kinds.run.adjustment import add_adjustment, plan_adjustments
from experiments.kinds.run.plan import Effect, Plan, PlanSettings, plan_job
from experiments.kinds.run.record import Run, Sweep
from experiments.playing.observer import Observer, default_observer
from experiments.records import AnyPath, Named
from experiments.statistics.bounds import POWER
from experiments.storage.record import CONFIG, Damaged, Record
from experiments.utils.nested import flatten
from experiments.utils.text import assignments, suggest
from experiments.workers import keep_workers

DEFAULT_PILOT, MAX_PILOT = 32, 100_000
_WHERE = ("workers", "backend", "results_dir", "tracking")
_AFTER_A_RUN = ("gate", "luck_adjust", "baseline_factor", *_WHERE)


def reproduce(
    what: Named | Sequence[Named],
    *overrides: str,
    games: int | None = None,
    save: AnyPath | None = None,
    config_dir: AnyPath | None = None,
    trust: bool = False,
    observer: Observer | None = None,
    on_result: Callable[[Reproduction], object] = lambda result: None,
    **settings: Any,
) -> Reproduction:
    """Do the work behind a result again, with nothing from any store, as `drop7 reproduce` does.

    What it returns has `.matches`, and a `.table()` of each figure as expected and as measured.
    For a sweep or a list, it has one such result for each in `.children`.

    Args:
        what: A published finding's name or "all", a record of any kind, a pack, or a list of these.
        overrides: Say where to work: `workers`, `backend`, `results_dir` and `tracking`.
        games: Play only a run's first so many seeds, and compare no statistic or verdict.
        save: A folder into which each fresh run that matches is copied.
        config_dir: Your config folder. The default is DROP7_CONFIG_DIR.
        trust: Consents to run the code that a saved config names.
        observer: Is told of the progress.
        on_result: Is given the result of each run, or other record, as soon as it is known.
        settings: The same as `overrides`, as keywords: `workers=2`.
    """
    words, observer = _words(overrides, settings, _WHERE), observer or default_observer()
    if games is not None:
        check_whole("games", games, 1, 2**32)
        if save:
            raise SettingError(
                "save", "keeps whole runs, so it cannot be given with a limit on games"
            )
    folder, results = Path(save).expanduser() if save else None, []
    with using_config_dir(config_dir), trusting(trust), keep_workers():
        for task in _reproductions(records.listed(what), words, games, folder, observer):
            results.append(task())
            on_result(results[-1])
    if len(results) == 1:
        return results[0]
    return reproduction.joined(results, ", ".join(map(_name, records.listed(what))))


def plan(
    *overrides: str,
    effect: float | str | None = None,
    sd: float | str | None = None,
    power: float = POWER,
    pilot: int | None = None,
    run: Named | None = None,
    file: AnyPath | None = None,
    multirun: bool = True,
    config_dir: AnyPath | None = None,
    trust: bool = False,
    observer: Observer | None = None,
    **settings: Any,
) -> Plan:
    """Work out the games that an experiment needs to find an effect, as `drop7 plan` does.

    What it returns has `.games`, and a `.table()` of the games and the time for several effects.

    Args:
        overrides: The experiment, as for `run_experiment`.
        effect: In points, or as a share of the baseline's mean: "5%". The default is what the gate
            asks for, or 10%, or more if the pilot shows more.
        sd: The standard deviation that the run will have, if it is known.
        power: The chance of finding the effect.
        pilot: How many games to play first. The default is 32, or none with `sd` or `run`. With
            0, the spread is that of stored games, or else a typical one.
        run: A saved run, which is both the experiment and its pilot.
        file: An experiment file.
        multirun: Whether an override may list several values, to plan a sweep.
        config_dir: Your config folder. The default is DROP7_CONFIG_DIR.
        trust: Consents to run the code that a saved config names.
        observer: Is told of the pilot's progress.
        settings: Top-level settings, as for `run_experiment`.
    """
    size = None
    if effect is not None:
        is_share = str(effect).endswith("%")
        value = _positive("effect", str(effect).removesuffix("%"), "20000 or 5%")
        size = Effect(value / 100 if is_share else value, is_share)
    spread = None if sd is None else _positive("sd", sd, "160000")
    if not 0.5 <= power <= 0.999:
        raise SettingError("power", f"must be from 0.5 to 0.999, not {power}")
    if pilot is None:
        pilot = 0 if spread else DEFAULT_PILOT
    elif run:
        raise SettingError("pilot", f"cannot be given with {_name(run)}, which is the pilot")
    check_whole("pilot", pilot, 0, MAX_PILOT)
    observer = observer or default_observer()
    with using_config_dir(config_dir), trusting(trust):
        job, saved = load_planned(overrides, settings, run, file, multirun)
        for message in job.warnings:
            observer.warn(message)
        fixed = PlanSettings(effect=size, sd=spread, power=power)
        return plan_job(job, saved or pilot, fixed, observer)


def load_planned(
    overrides: Sequence[str],
    settings: Mapping[str, Any],
    run: Named | None,
    file: AnyPath | None,
    multirun: bool,
) -> tuple[Job, Run | None]:
    """Return the job that `plan` is asked about, and the saved run that is its pilot, if any."""
    if run is None:
        path = Path(file) if file else None
        return load_job(path, overrides, multirun=multirun, settings=settings), None
    if file:
        raise SettingError("file", f"cannot be given with {_name(run)}, which is the experiment")
    words = _words(overrides, settings, _AFTER_A_RUN, "cannot follow a saved run")
    if not isinstance(saved := records.locate_one(run, *_places(words)).open(), Run):
        raise SettingError(
            _name(run), f"is a {type(saved).__name__.lower()}, and a pilot is one run"
        )
    return load_job(saved.checked(CONFIG), words, multirun=multirun), saved


def report(
    what: Named | Sequence[Named],
    *overrides: str,
    observer: Observer | None = None,
    **settings: Any,
) -> list[Record]:
    """Write the report.html of records anew, as `drop7 report` does, and return those records.

    Args:
        what: A record of any kind, or a list of them. A sweep stands for its runs too.
        overrides: `luck_adjust=true` first adds adjusted scores to runs, with any `luck` settings
            and `workers`. `results_dir` is where names are looked for.
        observer: Is told of the progress, and of each damaged record that is left out.
        settings: The same as `overrides`, as keywords: `luck_adjust=True`.
    """
    words = _words(overrides, settings, ("results_dir", "luck_adjust", "luck", "workers"))
    adjust = read_value(bool, assignments(words).get("luck_adjust", "false"), "luck_adjust")
    passed_on = [word for word in words if _section(word) in ("luck", "workers")]
    if not adjust and (stray := [word for word in words if _section(word) == "luck"]):
        raise SettingError(stray[0].partition("=")[0], "has no effect without luck_adjust=true")
    observer = observer or default_observer()
    wholes = (x for name in records.listed(what) for x in records.locate_all(name, *_places(words)))
    named = [part for each in wholes for part in records.with_parts(each)]
    found = records.open_all(named, observer.warn, whole=True)
    if adjust and (other := [x for x in found if not isinstance(x, Run | Sweep)]):
        raise SettingError(
            "luck_adjust", f"is only for runs, and {other[0].folder.name} is not one"
        )
    if adjust and any(pack_around(each.folder) for each in found):
        raise SettingError(
            "luck_adjust", "would change a pack's run, which is unpacked anew each time"
        )
    # Every refusal comes before the first change.
    runs = [record for record in found if adjust and isinstance(record, Run)]
    with observer, keep_workers():
        for folder, wanted in plan_adjustments(runs, passed_on).items():
            if wanted:
                observer.note(f"Adjusting {folder.name} for luck...")
                add_adjustment(folder, wanted, observer)
            else:
                observer.note(f"{folder.name} has this luck adjustment already.")
    rebuilt = [record.open(record.folder) for record in found]
    for record in rebuilt:
        record.write_page()
    return rebuilt


def _reproductions(
    names: Sequence[Named],
    words: list[str],
    games: int | None,
    save: Path | None,
    observer: Observer,
) -> list[Ready]:
    """Check all that is to be reproduced, before any game, and return a call that does each."""
    findings = reproduction.findings()
    asked = [each for name in names for each in (findings if name == "all" else [name])]
    found = [x for name in asked if name not in findings for x in _originals(name, words, findings)]
    parts = (part for each in found for part in records.with_parts(each))
    records.check_packages((x.open() for x in parts if pack_around(x.folder)), observer.warn)
    folders, races, others = [], [], []
    for each in dict.fromkeys(found):
        if each.cls is Sweep:
            if not (sweep := Sweep.open(each.folder)).run_folders:
                raise SettingError(
                    each.folder.name, "has no run to reproduce: every variant failed"
                )
            folders += sweep.run_folders
            races += [] if games else reproduction.prepare_race(sweep, words, observer)
        elif each.cls is Run:
            folders.append(each.folder)
        elif games or save:
            problem = f"is only for runs, and {each.folder.name} is not one"
            raise SettingError("games" if games else "save", problem)
        else:
            others.append(each.open().check())
    published = dict.fromkeys(str(name) for name in asked if name in findings)
    repeats = [
        *(reproduction.prepare(name, words, games) for name in published),
        *(reproduction.prepare_saved(each, words, games) for each in dict.fromkeys(folders)),
    ]
    sound = {x.expected.name: x.expected for x in repeats if not isinstance(x, Damaged)}
    if not sound and not others and isinstance(repeats[0], Damaged):
        raise repeats[0]
    empty = [name for name, expected in sound.items() if expected.first and not expected.games]
    for name in empty:
        problem = "was published without its single games, so a part has nothing to compare"
        if name in names:
            raise SettingError(name, problem)
        observer.note(f"{name} is left out: it {problem}.")
    repeats = [x for x in repeats if isinstance(x, Damaged) or x.expected.name not in empty]
    copies = [save / x.expected.name for x in repeats if save and not isinstance(x, Damaged)]
    for copy in copies:
        if copy.exists() or copies.count(copy) > 1 or copy.parent.is_file():
            raise SettingError("save", f"{copy} is taken, and a run is never overwritten")
    return [
        *(partial(reproduction.play, repeat, observer, save) for repeat in repeats),
        *races,
        *(records.prepare(record, words, observer) for record in others),
    ]


def _originals(name: Named, words: Sequence[str], findings: Iterable[str]) -> list[records.Saved]:
    """Find records as any command does, but point out a misspelt finding."""
    try:
        return records.locate_all(name, *_places(words))
    except SettingError as error:
        if hint := suggest(error.setting, findings, otherwise="", cutoff=0.85):
            raise SettingError(error.setting, f"is not a finding; {hint}") from None
        raise


def _places(words: Sequence[str]) -> tuple[str, str | None]:
    """Return where names are looked for: the results_dir, and MLflow's store if one is named."""
    uri = assignments(words).get("tracking.uri", "")
    return assignments(words).get("results_dir", "results"), None if means_none(uri) else uri


def _name(name: Named) -> str:
    return name.folder.name if isinstance(name, Record) else fspath(name)


def _words(
    overrides: Iterable[str],
    settings: Mapping[str, Any],
    allowed: Sequence[str],
    problem: str = "is not a setting of this command",
) -> list[str]:
    """Write keywords as overrides, and refuse any setting that is not `allowed`."""
    words = [
        f"{key}={fspath(value) if isinstance(value, str | PathLike) else json.dumps(value)}"
        for key, value in flatten(settings).items()
    ]
    for word in (words := [*words, *overrides]):
        if (section := _section(word)) not in allowed:
            choices = suggest(section, allowed)
            raise SettingError(word.partition("=")[0] or "''", f"{problem}; {choices}")
    return words


def _section(word: str) -> str:
    return word.lstrip("+~").partition("=")[0].partition(".")[0]


def _positive(setting: str, given: float | str, example: str) -> float:
    try:
        value = float(given)
    except ValueError:
        value = math.nan
    if not 1e-6 <= value <= 1e12:
        raise SettingError(setting, f"must be a positive number, such as {example}, not {given!r}")
    return value
