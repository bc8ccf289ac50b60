"""The tuning as a kind of job: searches, or carries on with a search, and saves a folder."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from filelock import Timeout

from drop7.errors import SettingError
from experiments.config.load import Job, Request, policy_label
from experiments.config.models import model_copies, models_beside
from experiments.config.notation import brief
from experiments.errors import RunError
from experiments.jobs import Kind, Ready, Reproduction, compared
from experiments.kinds.audit.laboratory import Laboratory
from experiments.kinds.audit.queries import ColumnQuery, Query
from experiments.kinds.audit.record import best_file
from experiments.kinds.audit.settings import load_request
from experiments.kinds.audit.view import Summary
from experiments.kinds.tune.measures import ByAudit, ByGames, Measure
from experiments.kinds.tune.record import Tuning, compare_tunings
from experiments.kinds.tune.settings import TuneConfig, TuningJob, load_tuning
from experiments.kinds.tune.study import Study
from experiments.kinds.tune.trials import Standings, State, Trial
from experiments.playing.observer import Observer
from experiments.playing.workspace import Workspace
from experiments.storage.fingerprint import code_hash, code_provenance, user_code_parts
from experiments.storage.record import (
    CONFIG,
    Damaged,
    config_text,
    now,
    read_summary,
    slug,
    summary_text,
)
from experiments.utils.files import file_lock, replace_file
from experiments.utils.nested import digest

_STUDY_FORMAT = 2  # of the file of an unfinished study
_NAMES = ("label", "policy", "evaluator")  # a change to one of these starts its settings afresh


def _work(job: Job[TuneConfig], workspace: Workspace) -> Iterator[Tuning]:
    if not find_spec("optuna"):
        advice = "run pip install 'drop7[tune]' or uv sync --extra tune"
        raise SettingError("tune", f"needs Optuna, which is not installed; {advice}")
    lab, config = Laboratory(workspace, quiet=True), job.common
    lab.check(config)
    policies = [config.audit.player, *config.arms.values()]
    queries: list[Query] = [lab.query(ColumnQuery, "", each, config.rules) for each in policies]
    for candidate in (point.candidate for point in cast(TuningJob, job).space.landmarks):
        try:
            queries.append(lab.query(ColumnQuery, "", candidate, config.rules))
        except SettingError:  # a policy that cannot be built only fails its trial
            continue
        workspace.refuse_impure({"candidate": candidate}, config.rules)
    job = job.on_fresh_seeds(workspace.ledger.hand_out, "tune")
    return _Tuner(cast(TuningJob, job), lab, [*queries, lab.judge_of(config)]).tune()


class _Tuner:
    """Keeps a study's files. The `queries` have all the code and the models that it may use."""

    def __init__(self, job: TuningJob, lab: Laboratory, queries: list[Query]) -> None:
        self._job, self._lab, self._queries = job, lab, queries
        self._config, self._resolved = job.common, job.variants[0].resolved
        self._workspace, self._observer = lab.workspace, lab.workspace.observer
        self._unfinished = lab.workspace.results_dir / "unfinished"

    def tune(self) -> Iterator[Tuning]:
        """Yield the job's latest tuning if that still stands, and otherwise a new one."""
        luck = self._config.luck_adjust and code_hash("experiments.playing.luck")
        space = [each.text for each in self._job.space.dimensions.values()]
        mark = digest([self._resolved, space, [query.key for query in self._queries], luck])
        place = self._workspace.results_dir / Tuning.PLACE
        # No study replaces another, since each may take its own course.
        folders = (place / f"{slug(self._job.name)}-{digest([mark, n])[:8]}" for n in count())
        try:
            with file_lock(self._unfinished / f"tuning-{mark[:16]}.lock", timeout=0):
                latest, folder = None, next(folders)
                while folder.exists():
                    latest, folder = folder, next(folders)
                file = self._unfinished / f"tuning-{mark[:16]}.json"
                state, started = self._study_in(file)
                tuning = None
                if latest and not state.trials:
                    tuning = Tuning.reopen(latest, self._observer.warn)
                    folder = folder if tuning else latest
                if not (tuning and self._stands(tuning.summary["trials"])):
                    tuning = self._search(state, started, file, folder)
        except Timeout:
            raise RunError(f"another command is already tuning this in {place.parent}") from None
        yield tuning

    def _study_in(self, file: Path) -> tuple[State, str]:
        """Return the unfinished study in a `file` and when it started, or else a new one."""
        try:
            saved = read_summary(file, _STUDY_FORMAT) if file.exists() else None
        except Damaged:
            self._observer.warn(f"{file} is damaged, so the study starts again")
            saved = None
        if not (saved and self._stands(saved["state"]["trials"])):
            return State(), now()
        trials = [Trial(**each) for each in saved["state"]["trials"]]
        return State(**saved["state"] | {"trials": trials}), saved["started"]

    def _stands(self, trials: list[Summary]) -> bool:
        """Whether saved `trials` may be reused: each had the policy that its settings give now.

        The names of the files cannot say, since a user's file may have changed during the study.
        """

        def key(trial: Summary) -> str | None:
            with suppress(SettingError):
                return self._build(Trial(trial["number"], trial["draws"])).key
            return None

        policies = [query.settings for query in self._queries]
        has_files = any(user_code_parts(each) or model_copies(each) for each in policies)
        tried = [each for each in trials if has_files and (each["fate"] != "racing" or each["key"])]
        reusable = all(map(self._workspace.may_reuse, policies))
        return reusable and all(trial["key"] == key(trial) for trial in tried)

    def _build(self, trial: Trial) -> ColumnQuery:
        [variant] = self._job.space.load(trial.draws).variants
        policy = _policy_of(trial, variant.config, self._lab)
        trial.key = policy.key
        trial.changes = _changes(self._resolved["candidate"], variant.resolved["candidate"])
        return policy

    def _search(self, state: State, started: str, file: Path, folder: Path) -> Tuning:
        config, space, budget = self._config, self._job.space, self._config.tune.seconds

        def save() -> None:
            plain = vars(state) | {"trials": list(map(vars, state.trials))}
            saved = {"format": _STUDY_FORMAT, "started": started, "state": plain}
            replace_file(file, [summary_text(saved)])
            status = f"{state.spent:,.0f}/{budget:,.0f} CPU seconds, {len(state.trials):,} trials"
            self._observer.progress(min(state.spent / budget, 1), status)

        measure = _measure_of(config, self._lab)
        study = Study(state, measure, self._build, space, config.tune, save)
        if (winner := study.run()) is None:
            raise RunError(_why_no_winner(state))
        ablations = study.ablate(winner)
        trials = [self._described(trial) | study.figures(trial) for trial in state.trials]
        best_settings = trials[winner.number - 1]["settings"]
        gaps = study.effects(winner, [each.trial for each in ablations])
        effects = [
            {"setting": key, "level": best_settings[key], "against": other[key]}
            | gap
            | {name: getattr(trial, name) for name in ("units", "ms_per_move", "fault", "changes")}
            for (key, rival, trial), gap in zip(ablations, gaps, strict=True)
            for other in [trials[rival.number - 1]["settings"]]
        ]
        # Untuned settings that won, or that could not have, leave only the baseline to beat.
        is_beaten = any(trial.untuned for trial in state.having("raced"))
        score = "mean adjusted score" if config.luck_adjust else "mean score"
        gain = f"gain over {policy_label(self._resolved['baseline'])}"
        summary = {
            "name": self._resolved["name"],
            "best": best_settings,
            "tune": _figures(trials[winner.number - 1], state, config),
            "unit": measure.unit,
            "quantity": gain if config.tune.by == "audit" else score,
            "confirm_against": "untuned" if is_beaten else "baseline",
            "search_leader": state.search_leader,
            "trials": trials,
            "effects": effects,
            "started": started,
            "ended": now(),
            "provenance": code_provenance(),
        }
        [best] = space.load(winner.draws).variants
        rival = self._resolved["candidate" if is_beaten else "baseline"]
        arms = {"candidate": best.resolved["candidate"], "baseline": rival}
        files: dict[str, Any] = model_copies([config, *space.landmarks])
        files |= best_file(self._resolved | arms, "tune")
        files[CONFIG] = config_text(self._resolved, "tune")
        tuning = Tuning.save(folder, summary, {name: [text] for name, text in files.items()})
        file.unlink()
        return tuning

    def _described(self, trial: Trial) -> Summary:
        values = self._job.space.values(trial.draws).items()
        settings = {key: x if isinstance(x, int | float) else brief(x) for key, x in values}
        return {key: x for key, x in vars(trial).items() if key != "score"} | {"settings": settings}


def _measure_of(config: TuneConfig, lab: Laboratory) -> Measure:
    return (ByAudit if config.tune.by == "audit" else ByGames)(config, lab)


def _policy_of(trial: Trial, config: TuneConfig, lab: Laboratory) -> ColumnQuery:
    role = f"candidate of trial {trial.number}"
    return lab.query(ColumnQuery, role, config.candidate, config.rules)


def _changes(old: Any, new: Any, key: str = "candidate") -> dict[str, Any]:
    """Return the dotted settings that turn one saved policy into another."""
    are_groups = isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys()
    if not are_groups or any(old.get(name) != new.get(name) for name in _NAMES):
        return {} if old == new else {key: new}
    parts = (_changes(old[name], new[name], f"{key}.{name}") for name in new)
    return {setting: value for part in parts for setting, value in part.items()}


def _figures(winner: Summary, state: State, config: TuneConfig) -> Summary:
    names = ("strength", "strength_lower", "strength_upper", "ms_per_move", "units")
    return {name: winner[name] for name in names} | {
        "max_ms_per_move": config.tune.max_ms_per_move,
        "trials": len(state.trials),
        "too_costly": len(state.having("too costly")),
        "invalid": len(state.having("invalid")),
        "cpu_seconds": state.spent,
        "budget": config.tune.seconds,
    }


def _why_no_winner(state: State) -> str:
    costs = [trial.ms_per_move for trial in state.trials if trial.ms_per_move is not None]
    if not costs:
        return f"none of {len(state.trials)} trials is valid: {state.trials[0].fault}"
    return (
        f"all {len(costs)} trials cost too much: the cheapest took {min(costs):.3g} ms a move. "
        "Raise tune.max_ms_per_move or tune.budget, or add cheaper settings to the space"
    )


def _reproduce(tuning: Tuning, overrides: Sequence[str], observer: Observer) -> Ready:
    """Value the saved trials again. A new search might try others, since timings steer it."""
    summary, file = tuning.check().summary, tuning.checked(CONFIG)

    def loaded(changes: dict[str, Any]) -> Job[TuneConfig]:
        request = Request(file, overrides, settings=models_beside(changes, tuning.folder))
        return load_request(request, TuneConfig, "tune")

    job, valued = loaded({}), [each for each in summary["trials"] if each["units"]]
    effects = dict(enumerate(summary.get("effects", ()), len(summary["trials"]) + 1))
    ablated = [Trial(number, {}, units=each["units"]) for number, each in effects.items()]
    saved = {each["number"]: each for each in valued} | effects
    configs = {at: loaded(each["changes"]).common for at, each in saved.items() if each["units"]}
    kept = ("number", "fate", "units", "search_units")
    trials = [Trial(draws={}, **{key: each[key] for key in kept}) for each in summary["trials"]]
    state = State(trials, tuning.winner["number"], search_leader=summary["search_leader"])
    config = replace(job.common, luck_adjust=summary["quantity"] == "mean adjusted score")

    def repeat() -> Reproduction:
        with TemporaryDirectory(prefix="drop7-") as scratch, observer:
            with Workspace(replace(job.site, results_dir=Path(scratch)), observer) as workspace:
                lab = Laboratory(workspace)
                standings = Standings(
                    state, _measure_of(config, lab), lambda x: _policy_of(x, configs[x.number], lab)
                )
                standings.value_again({each["number"]: each["strength"] for each in valued})
                fresh = [{"number": trial.number} | standings.figures(trial) for trial in trials]
                found = standings.effects(trials[tuning.winner["number"] - 1], ablated)
            remade = [old | new for old, new in zip(effects.values(), found, strict=True)]
            again = Tuning(tuning.folder, {"trials": fresh, "effects": remade})
        return compared(tuning.folder.name, tuning.figures(), again.figures())

    return repeat


KIND: Kind[TuneConfig] = Kind(
    records=[Tuning], load=load_tuning, work=_work, reproduce=_reproduce, compare=compare_tunings
)
