"""Takes `drop7 tune` from start to end, and keeps its folder so that it can carry on."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from filelock import Timeout

from drop7.errors import SettingError
from experiments.config.library import shipped_experiment_name
from experiments.config.load import Job, Variant, policy_label
from experiments.config.models import model_copies
from experiments.config.notation import brief
from experiments.config.schema import Seeds
from experiments.errors import RunError
from experiments.kinds.audit.kind import Saved, as_yaml, now
from experiments.kinds.audit.laboratory import Laboratory, Watcher, judge_of
from experiments.kinds.audit.oracles import Chooser
from experiments.kinds.run.confirmation import confirming_command
from experiments.kinds.tune.measures import ByAudit, ByGames, Measure
from experiments.kinds.tune.settings import Draws, Space, TuneConfig, config_of
from experiments.kinds.tune.study import State, Study, Trial
from experiments.kinds.tune.view import tuning_page
from experiments.storage.checked_json import FORMAT, as_checked_json, read_checked_json
from experiments.storage.fingerprint import code_hash, may_reuse, user_code_parts
from experiments.storage.record import REPORT, slug
from experiments.utils.files import file_lock, replace_file
from experiments.utils.nested import digest
from experiments.utils.provenance import code_provenance

STUDY, SUMMARY, BEST = "study.json", "tune.json", "best.yaml"
CONFIRMING_GAMES = 256
_CONFIG_HEADER = "# Every setting of one tuning. To repeat it: drop7 tune config.yaml\n"
_BEST_HEADER = "# The winner of a tuning. To confirm it: drop7 run best.yaml seeds.start=fresh\n"


def run_tuning(space: Space, job: Job, watcher: Watcher) -> Saved:
    """Search the `space` of a `job` from `load_tuning`, or carry on, and save the result."""
    lab = Laboratory(job.common, watcher)
    lab.check(config_of(job.variants[0]))
    [shared] = job.on_fresh_seeds(lab.ledger.hand_out, "tune").variants
    config = config_of(shared)
    policies = [config.audit.player, *config.arms.values()]
    for candidate in (point.candidate for point in space.landmarks):
        with suppress(SettingError):  # a policy that cannot be built only fails its trial
            candidate.build(config.rules)
            policies.append(candidate)
        if candidate in policies and user_code_parts(candidate):
            lab.check(replace(config, candidate=candidate))
    oracles = [judge_of(config), *(Chooser("policy", each, config.rules) for each in policies)]
    luck = config.luck_adjust and code_hash("experiments.playing.luck")
    mark = digest([FORMAT, shared.resolved, [oracle.key for oracle in oracles], luck])[:8]
    folder = lab.results_dir / "tunings" / f"{slug(job.name)}-{mark}"
    try:
        with file_lock(folder.with_name(f".{folder.name}.lock"), timeout=0):
            reuse = config.reuse and all(may_reuse(oracle.settings) for oracle in oracles)
            has_files = any(user_code_parts(each) or model_copies(each) for each in policies)
            for file in (folder / SUMMARY, folder / STUDY):
                if file.exists() and (not reuse or (has_files and _is_stale(file, space))):
                    file.unlink()
            if not (folder / SUMMARY).exists():
                _tune(space, shared, folder, lab, watcher)
            return Saved(folder, read_checked_json(folder / SUMMARY, FORMAT))
    except Timeout:
        raise RunError(f"another command is already tuning in {folder}") from None


def confirmation(folder: Path, config: TuneConfig) -> str:
    """Return the command that plays the winner in `folder` against its rival, on fresh seeds."""
    seeds = Seeds(config.seeds.start, min(config.seeds.games, CONFIRMING_GAMES))
    return confirming_command(folder / BEST, replace(config, seeds=seeds))


def _is_stale(file: Path, space: Space) -> bool:
    """Whether a trial in `file` had another policy than its settings give now.

    The folder's name cannot say, since a file may have changed during the study.
    """

    def key(draws: Draws) -> str | None:
        with suppress(SettingError):
            config = space.load(draws).common
            return Chooser("candidate", config.candidate, config.rules).key
        return None

    tried = (
        each
        for each in read_checked_json(file, FORMAT)["trials"]
        if each["fate"] != "racing" or each["key"]
    )
    return any(trial["key"] != key(trial["draws"]) for trial in tried)


def _tune(space: Space, shared: Variant, folder: Path, lab: Laboratory, watcher: Watcher) -> None:
    config, state, started = config_of(shared), State(), now()
    if (folder / STUDY).exists():
        saved = read_checked_json(folder / STUDY, FORMAT)
        trials, started = [Trial(**each) for each in saved["trials"]], saved["started"]
        state = State(trials, saved["leader"], saved["spent"], saved["search_leader"])

    def save() -> None:
        study = {"started": started} | vars(state) | {"trials": list(map(vars, state.trials))}
        replace_file(folder / STUDY, [as_checked_json(study)])
        watcher.spent(state.spent, config.tune.seconds, len(state.trials))

    files = model_copies(config) | {"config.yaml": as_yaml(shared.resolved, _CONFIG_HEADER)}
    _write(folder, files)
    measure = (ByAudit if config.tune.by == "audit" else ByGames)(config, lab)
    study = Study(space, config, measure, state, save)
    if (winner := study.run()) is None:
        raise RunError(_why_no_winner(state))

    [best] = space.load(winner.draws).variants
    trials_shown = [_trial_summary(trial, space, study) for trial in state.trials]
    # Untuned settings that won, or that could not have, leave only the baseline to beat.
    is_beaten = any(trial.untuned for trial in state.having("raced"))
    summary = {
        "name": shared.resolved["name"],
        "best": trials_shown[winner.number - 1]["settings"],
        "tune": _figures(trials_shown[winner.number - 1], state, config),
        **_method(shared, measure),
        "confirm_against": "untuned" if is_beaten else "baseline",
        "trials": trials_shown,
        "started": started,
        "ended": now(),
        "provenance": code_provenance(),
    }
    run = _as_run(shared, best, "candidate" if is_beaten else "baseline")
    files = model_copies(best.config) | {BEST: as_yaml(run, _BEST_HEADER)}
    _write(
        folder, files | {REPORT: tuning_page(summary).encode(), SUMMARY: as_checked_json(summary)}
    )
    (folder / STUDY).unlink()


def _trial_summary(trial: Trial, space: Space, study: Study) -> dict[str, Any]:
    facts = {key: x for key, x in asdict(trial).items() if key != "score"}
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
    baseline = policy_label(shared.resolved["baseline"])
    score = "mean adjusted score" if shared.config.luck_adjust else "mean score"
    quantity = f"gain over {baseline}" if isinstance(measure, ByAudit) else score
    return {"unit": measure.unit, "quantity": quantity}


def _as_run(shared: Variant, best: Variant, rival: str) -> dict[str, Any]:
    """The config of a run of the `best` trial against the arm `rival` of the `shared` config."""
    written = {key: x for key, x in shared.resolved.items() if key not in ("audit", "tune")}
    if written["tracking"]["experiment"] == shipped_experiment_name("tune"):
        del written["tracking"]  # it belongs with the other runs
    seeds = written["seeds"] | {"games": min(shared.config.seeds.games, CONFIRMING_GAMES)}
    arms = {"candidate": best.resolved["candidate"], "baseline": shared.resolved[rival]}
    return written | arms | {"seeds": seeds}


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
