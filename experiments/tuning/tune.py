"""Takes `drop7 tune` from start to end, and keeps its folder so that it can carry on."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from drop7.errors import SettingError, refuse_newer
from experiments.auditing.audit import Saved, as_json, as_yaml, now
from experiments.auditing.laboratory import Laboratory, Watcher, judge_of
from experiments.auditing.oracles import Chooser
from experiments.config.library import shipped_experiment_name
from experiments.config.load import Job, Variant, policy_label
from experiments.config.models import model_copies
from experiments.config.schema import Seeds
from experiments.config.written import brief
from experiments.errors import RunError
from experiments.running.confirmation import confirming_command
from experiments.storage.run_folder import REPORT, slug
from experiments.storage.user_code import may_reuse
from experiments.tuning.measures import ByAudit, ByGames, Measure
from experiments.tuning.page import tuning_page
from experiments.tuning.settings import Space, TuneConfig, config_of
from experiments.tuning.study import State, Study, Trial
from experiments.utils.files import replace_file
from experiments.utils.hashing import digest
from experiments.utils.provenance import code_provenance

FORMAT = 1  # of study.json and tune.json
STUDY, SUMMARY, BEST = "study.json", "tune.json", "best.yaml"
CONFIRMING_GAMES = 256
_CONFIG_HEADER = "# Every setting of one tuning. To repeat it: drop7 tune config.yaml\n"
_BEST_HEADER = "# The winner of a tuning. To confirm it: drop7 run best.yaml seeds.start=fresh\n"


def run_tuning(space: Space, job: Job, watcher: Watcher) -> Saved:
    """Search the `space` of a `job` from `load_tuning`, or carry on, and save the result."""
    lab = Laboratory(job.common, watcher)
    lab.check(config_of(job.variants[0]))
    [shared] = job.on_fresh_seeds(lab.ledger, "tune").variants
    config = config_of(shared)
    oracles = [judge_of(config), *(Chooser(*arm, config.rules) for arm in config.arms.items())]
    mark = digest([shared.written, [oracle.key for oracle in oracles]])[:8]
    folder = lab.results_dir / "tunings" / f"{slug(job.name)}-{mark}"
    try:
        with FileLock(folder.with_name(f".{folder.name}.lock"), timeout=0):
            if not (config.reuse and all(may_reuse(oracle.settings) for oracle in oracles)):
                for name in (SUMMARY, STUDY):
                    (folder / name).unlink(missing_ok=True)
            if not (folder / SUMMARY).exists():
                _tune(space, shared, folder, lab, watcher)
            return Saved(folder, _read(folder / SUMMARY))
    except Timeout:
        raise RunError(f"another command is already tuning in {folder}") from None


def confirmation(folder: Path, config: TuneConfig) -> str:
    """Return the command that plays the winner in `folder` against the baseline, on fresh seeds."""
    seeds = Seeds(config.seeds.start, min(config.seeds.games, CONFIRMING_GAMES))
    return confirming_command(folder / BEST, replace(config, seeds=seeds))


def _tune(space: Space, shared: Variant, folder: Path, lab: Laboratory, watcher: Watcher) -> None:
    config, state, started = config_of(shared), State(), now()
    if (folder / STUDY).exists():
        saved = _read(folder / STUDY)
        trials, started = [Trial(**each) for each in saved["trials"]], saved["started"]
        state = State(trials, saved["leader"], saved["spent"], saved["search_leader"])

    def save() -> None:
        study = {"format": FORMAT, "started": started} | vars(state)
        replace_file(folder / STUDY, [json.dumps(study, default=vars)])
        watcher.spent(state.spent, config.tune.seconds, len(state.trials))

    files = model_copies(config) | {"config.yaml": as_yaml(shared.written, _CONFIG_HEADER)}
    _write(folder, files)
    measure = (ByAudit if config.tune.by == "audit" else ByGames)(config, lab)
    study = Study(space, config, measure, state, save)
    if (winner := study.run()) is None:
        raise RunError(_why_no_winner(state))

    [best] = space.load(winner.draws).variants
    trials_shown = [_trial_summary(trial, space, study) for trial in state.trials]
    summary = {
        "format": FORMAT,
        "name": shared.written["name"],
        "best": trials_shown[winner.number - 1]["settings"],
        "tune": _figures(trials_shown[winner.number - 1], state, config),
        **_method(shared, measure),
        "trials": trials_shown,
        "started": started,
        "ended": now(),
        "provenance": code_provenance(),
    }
    files = model_copies(best.config) | {BEST: as_yaml(_as_run(shared, best), _BEST_HEADER)}
    _write(folder, files | {REPORT: tuning_page(summary).encode(), SUMMARY: as_json(summary)})
    (folder / STUDY).unlink()


def _trial_summary(trial: Trial, space: Space, study: Study) -> dict[str, Any]:
    facts = {key: x for key, x in asdict(trial).items() if key not in ("draws", "score")}
    values = space.values(trial.draws).items()
    settings = {key: x if isinstance(x, int | float) else brief(x) for key, x in values}
    return facts | {"settings": settings} | study.figures(trial)


def _figures(winner: dict[str, Any], state: State, config: TuneConfig) -> dict[str, Any]:
    names = ("strength", "strength_lower", "strength_upper", "ms_per_move", "units")
    return {name: winner[name] for name in names} | {
        "max_ms_per_move": config.tune.max_ms_per_move,
        "trials": len(state.trials),
        "too_costly": len(state.having("too costly")),
        "invalid": len(state.having("invalid")),
        "cpu_seconds": state.spent,
        "budget": config.tune.seconds,
    }


def _method(shared: Variant, measure: Measure) -> dict[str, str]:
    baseline = policy_label(shared.written["baseline"])
    quantity = f"gain over {baseline}" if isinstance(measure, ByAudit) else "mean score"
    return {"unit": measure.unit, "quantity": quantity}


def _as_run(shared: Variant, best: Variant) -> dict[str, Any]:
    """The config of a run of the `best` trial against the baseline."""
    written = {key: x for key, x in shared.written.items() if key not in ("audit", "tune")}
    if written["tracking"]["experiment"] == shipped_experiment_name("tune"):
        del written["tracking"]  # it belongs with the other runs
    seeds = written["seeds"] | {"games": min(shared.config.seeds.games, CONFIRMING_GAMES)}
    return written | {"candidate": best.written["candidate"], "seeds": seeds}


def _why_no_winner(state: State) -> str:
    costs = [trial.ms_per_move for trial in state.trials if trial.ms_per_move is not None]
    if not costs:
        return f"none of {len(state.trials)} trials is valid: {state.trials[0].fault}"
    return (
        f"all {len(costs)} trials cost too much: the cheapest took {min(costs):.3g} ms a move. "
        "Raise tune.max_ms_per_move or tune.budget, or add cheaper settings to the space"
    )


def _write(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        replace_file(folder / name, [content])


def _read(file: Path) -> dict[str, Any]:
    try:
        contents = json.loads(file.read_bytes())
        version = int(contents["format"])
    except (ValueError, KeyError, TypeError):
        raise SettingError(str(file), "is damaged; delete it to start the study again") from None
    refuse_newer("results_dir", file, version, FORMAT)
    return contents
