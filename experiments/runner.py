"""A job from start to end: freeze every gate, then play, judge and write each variant."""

import secrets
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
from joblib import cpu_count

from drop7 import SettingError
from experiments.collect import collect_games
from experiments.config.load import Job, Variant
from experiments.config.models import model_copies, model_hashes
from experiments.config.schema import Config
from experiments.errors import RunError
from experiments.fingerprint import Fingerprint, code_hash, fingerprint
from experiments.gates import UNGATED, Frozen, Ledger, Plan, check_names, judge
from experiments.gates.gate import digest
from experiments.progress import Watcher
from experiments.provenance import code_provenance
from experiments.rows import Rows
from experiments.run_folder import Run, read_run, results_folder, slug, write_run
from experiments.statistics import ADJUSTED, summarise
from experiments.store import GameStore
from experiments.tracking import Link, Tracker

Fingerprints = dict[str, Fingerprint]  # by arm


@dataclass(frozen=True)
class Outcome:
    results: list[Run | RunError]  # for each variant
    link: Link | None  # to the runs in MLflow


def run_job(job: Job, watcher: Watcher, *, reproduction_of: str | None = None) -> Outcome:
    """A variant that fails is reported in the outcome, and does not stop the others.

    A reproduction tests nothing new, so it is judged without the ledger.
    """
    runner = _Runner(job, reproduction_of)
    tracking = job.common.tracking
    if not tracking.enabled:
        return Outcome(list(runner.results(watcher)), None)
    with Tracker(
        runner.results_dir,
        uri=tracking.uri,
        experiment=tracking.experiment,
        warn=watcher.warn,
        beside_games=job.common.workers != 1,
    ) as tracker:
        if runner.sweep_id:
            tracker.begin_sweep(runner.sweep_id, job.name, job.swept)
        results = []
        for result in runner.results(watcher):
            results.append(result)
            if len(results) == len(job.variants):
                watcher.waiting_for_mlflow()
            if isinstance(result, Run):
                tracker.log_run(result.folder)
        return Outcome(results, tracker.finish(sum(isinstance(r, RunError) for r in results)))


class _Runner:
    def __init__(self, job: Job, reproduction_of: str | None) -> None:
        """Everything that can refuse the job happens here, before the first game."""
        self._job = job
        self._reproduction_of = reproduction_of
        self.results_dir = results_folder(job.common.results_dir)
        self._adjusted: dict[str, np.ndarray] = {}
        self._ledger = Ledger(self.results_dir)
        configs = [variant.config for variant in job.variants]
        check_names(config.gate for config in configs if config.gate)
        self._fingerprints = list(map(self._vet, configs))
        _make_folder(self.results_dir / "runs")
        self._store = GameStore(self.results_dir)
        self._frozen = list(map(self._freeze, configs, self._fingerprints))
        self.sweep_id = self._name_sweep() if job.swept else None

    def results(self, watcher: Watcher) -> Iterator[Run | RunError]:
        for index, variant in enumerate(self._job.variants):
            watcher.started(variant, index, len(self._job.variants))
            try:
                run = self._run(index, watcher)
            except RunError as error:
                watcher.failed(variant, error)
                yield error
            else:
                watcher.finished(variant, run)
                yield run

    def _run(self, index: int, watcher: Watcher) -> Run:
        variant = self._job.variants[index]
        config = variant.config
        folder = self.results_dir / "runs" / self._name_run(index, variant)
        total = len(config.arms) * config.seeds.games
        if folder.exists():  # from an earlier go at this sweep
            earlier = read_run(folder)
            counts = {"games_played": 0, "games_reused": total}
            return replace(earlier, summary=earlier.summary | counts)

        began, started = monotonic(), datetime.now(UTC)
        fingerprints = self._fingerprints[index]
        games, reused = collect_games(config, fingerprints, self._store, watcher)
        if config.luck_adjust:
            watcher.adjusting()
            games = {arm: self._adjust(config, arm, fingerprints[arm], games[arm]) for arm in games}
        bootstrap = config.gate.bootstrap if config.gate else None
        figures: dict[str, Any] = summarise(games["candidate"], games.get("baseline"), bootstrap)
        figures |= {"seeds": variant.written["seeds"], "rules": asdict(config.rules)}
        summary = {
            "id": folder.name,
            "name": config.name,
            **self._verdict(config, figures, self._frozen[index]),
            "reproduction_of": self._reproduction_of,
            **figures,
            "sweep": {"id": self.sweep_id, "varied": variant.varied} if self.sweep_id else None,
            "games_played": total - reused,
            "games_reused": reused,
            "started": started.isoformat(timespec="seconds"),
            "wall_seconds": round(monotonic() - began, 3),
            "provenance": code_provenance()
            | {"fingerprints": {arm: each.games for arm, each in fingerprints.items()}}
            | {"models": model_hashes(*config.arms.values(), config.luck_adjust and config.luck)},
        }
        return write_run(folder, variant.written, games, summary, model_copies(config))

    def _adjust(self, config: Config, arm: str, played: Fingerprint, games: Rows) -> Rows:
        from experiments.luck import adjusted_scores

        key = digest([arm, played.games, asdict(config.seeds), _luck_plan(config)])
        if key not in self._adjusted:  # a sweep's variants mostly share their baseline
            workers = config.workers or cpu_count()
            self._adjusted[key] = adjusted_scores(games, config.rules, config.luck, arm, workers)
        return games | {ADJUSTED: self._adjusted[key]}

    def _vet(self, config: Config) -> Fingerprints:
        # Building imports each arm's code now, on this thread, so it is the code that is hashed.
        counters = {arm: each.build(config.rules).counters for arm, each in config.arms.items()}
        if config.gate:
            if self._reproduction_of is None:
                self._ledger.check(config.gate)
            config.gate.check_statistics(
                counters["candidate"], counters.get("baseline"), adjusted=config.luck_adjust
            )
        return {arm: fingerprint(each, config.rules) for arm, each in config.arms.items()}

    def _freeze(self, config: Config, fingerprints: Fingerprints) -> Frozen | None:
        if config.gate is None or self._reproduction_of is not None:
            return None
        plan = Plan(
            first_seed=config.seeds.start,
            games=config.seeds.games,
            rules=asdict(config.rules),
            candidate=fingerprints["candidate"].games,
            baseline=fingerprints["baseline"].games if config.baseline else None,
            luck=_luck_plan(config),
        )
        seen = self._store.has_seen(fingerprints["candidate"], config.seeds)
        return self._ledger.freeze(config.gate, plan, candidate_has_games=seen)

    def _verdict(
        self, config: Config, figures: dict[str, Any], frozen: Frozen | None
    ) -> dict[str, Any]:
        verdict = judge(config.gate, figures) if config.gate else dict(UNGATED)
        if self._reproduction_of is not None:
            return verdict | {"preregistered": False, "attempt": None}
        if frozen is None:
            return verdict
        return verdict | self._ledger.record_verdict(frozen, filter(None, self._frozen))

    def _name_sweep(self) -> str:
        """The same for the same sweep, so that running it again continues its own runs.

        Not once games have been retired, since those runs may rest on them.
        """
        retired = cache(self._store.retired_chunks)
        identity = [
            [
                variant.written,
                [(each.games, retired(each)) for each in fingerprints.values()],
                _luck_plan(variant.config),
            ]
            for variant, fingerprints in zip(self._job.variants, self._fingerprints, strict=True)
        ]
        mark = digest(identity)[:10] if self._job.common.reuse else secrets.token_hex(5)
        return f"{slug(self._job.name)}-{mark}"

    def _name_run(self, index: int, variant: Variant) -> str:
        if self.sweep_id:
            width = len(str(len(self._job.variants)))
            label = slug(variant.label.replace("candidate.", ""))
            return f"{self.sweep_id}-{index + 1:0{width}}-{label}"
        return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{slug(self._job.name)}-{secrets.token_hex(3)}"


def _luck_plan(config: Config) -> dict[str, Any] | None:
    """All that decides how a game's score is adjusted."""
    if not config.luck_adjust:
        return None
    hashes = {"model": config.luck.loaded.hash, "code": code_hash("experiments.luck")}
    return asdict(config.luck) | hashes


def _make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SettingError("results_dir", f"cannot make {path}: {error.strerror}") from None
