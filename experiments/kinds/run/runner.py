"""A job from start to end: freeze every gate, then play, judge and write each variant."""

import secrets
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from drop7 import SettingError
from experiments.config.load import Job, Variant
from experiments.config.models import model_copies, model_hashes
from experiments.config.schema import Config, Seeds
from experiments.errors import RunError
from experiments.gates import judge, take_looks
from experiments.gates.caveats import impure, statistical_caveats
from experiments.gates.standard import RULES_VERSION, Standard
from experiments.kinds.run.forecast import power_forecast, power_warning
from experiments.kinds.run.record import FORMAT, Run
from experiments.kinds.run.registration import Fingerprints, Registration, luck_plan
from experiments.kinds.run.summary import Summary, SweepPlace
from experiments.kinds.run.writing import reopen, write_run
from experiments.playing.collect import check_user_code, collect_games, impure_arms, refuse_impure
from experiments.playing.progress import Callback
from experiments.statistics.summary import summarise
from experiments.storage.fingerprint import Fingerprint, may_reuse, user_code_parts
from experiments.storage.game_store import GameStore
from experiments.storage.record import REPORT, results_folder, slug
from experiments.storage.rows import Rows, join
from experiments.tracking import Link, Tracker
from experiments.utils.nested import digest
from experiments.utils.provenance import code_provenance

if TYPE_CHECKING:
    from experiments.playing.luck import Terms


@dataclass(frozen=True)
class Outcome:
    """What a job came to."""

    results: list[Run | RunError]  # for each variant
    link: Link | None  # to the runs in MLflow


def run_job(
    job: Job,
    callback: Callback,
    *,
    reproduction_of: str | None = None,
    standard: Standard | None = None,
) -> Outcome:
    """Play, judge and save each variant of a `job`. One that fails does not stop the others.

    A reproduction tests nothing new, so it is no attempt at its gate. It is held to the
    `standard` of the original.
    """
    runner = _Runner(job, callback, reproduction_of, standard)
    tracking = job.common.tracking
    if not tracking.enabled:
        results = list(runner.results(callback))
        callback.all_finished(results)
        return Outcome(results, None)
    with Tracker(
        runner.results_dir,
        uri=tracking.uri,
        experiment=tracking.experiment,
        warn=callback.warn,
        beside_games=job.common.workers != 1,
    ) as tracker:
        if runner.sweep_id:
            tracker.begin_sweep(runner.sweep_id, job.name)
        results = []
        for result in runner.results(callback):
            results.append(result)
            if len(results) == len(job.variants):
                callback.all_finished(results)
                callback.waiting_for_mlflow()
            if isinstance(result, Run):
                tracker.log_folder(result.folder)
        return Outcome(results, tracker.finish(sum(isinstance(r, RunError) for r in results)))


class _Runner:
    def __init__(
        self, job: Job, callback: Callback, reproduction_of: str | None, standard: Standard | None
    ) -> None:
        """Everything that can refuse the job happens here, before the first game."""
        self._reproduction_of = reproduction_of
        self.results_dir = results_folder(job.common.results_dir)
        self._luck: dict[str, Terms] = {}
        self._faults: dict[int, RunError] = {}  # by variant, met before its turn
        self._warned = reproduction_of is not None
        self._registration = Registration(
            job, self.results_dir, reproducing=reproduction_of is not None
        )
        self._job, self._fingerprints = self._registration.job, self._registration.fingerprints
        self._ledger = self._registration.ledger
        if damage := self._ledger.damage():
            callback.warn(damage)
        self._refuse_impure(callback)
        _make_folder(self.results_dir / "runs")
        self._store = GameStore(self.results_dir, callback.warn)
        self._check_user_code(callback)
        self._registration.freeze(self._store)
        self._standards = [
            standard or self._registration.standard(index) for index in range(len(job.variants))
        ]
        self.sweep_id = self._name_sweep() if job.swept else None

    def _refuse_impure(self, callback: Callback) -> None:
        checked: set[Fingerprint] = set()
        for variant, fingerprints in zip(self._job.variants, self._fingerprints, strict=True):
            own = variant.config.arms.items()
            arms = {fingerprints[arm] for arm, settings in own if user_code_parts(settings)}
            if not arms <= checked:
                refuse_impure(variant.config, callback.warn)
                checked |= arms

    def _check_user_code(self, callback: Callback) -> None:
        """Before the freeze and the sweep's name, which both depend on what is retired."""
        for index, variant in enumerate(self._job.variants):
            try:
                check_user_code(variant.config, self._fingerprints[index], self._store, callback)
            except RunError as error:
                self._faults[index] = error

    def results(self, callback: Callback) -> Iterator[Run | RunError]:
        for index, variant in enumerate(self._job.variants):
            callback.started(variant, index, len(self._job.variants))
            try:
                run = self._run(index, callback)
            except RunError as error:
                callback.failed(variant, error)
                yield error
            else:
                callback.finished(variant, run)
                yield run

    def _run(self, index: int, callback: Callback) -> Run:
        if index in self._faults:
            raise self._faults[index]
        variant = self._job.variants[index]
        config = variant.config
        folder = self.results_dir / "runs" / self._name_run(index, variant)
        if earlier := reopen(folder, callback.warn):  # from an earlier go at this sweep
            total = sum(block["games"] for block in earlier.arms.values())
            return Run(folder, earlier.summary | {"games_played": 0, "games_reused": total})

        started = datetime.now(UTC)
        fingerprints = self._fingerprints[index]
        self._warn_if_underpowered(config, fingerprints, callback)
        games, reused = self._play(config, fingerprints, self._standards[index], callback)
        summary = self._summarise(index, folder.name, games, reused, started, callback)
        files = model_copies(config)
        try:
            from experiments.kinds.run.view import run_page

            files[REPORT] = run_page(folder, variant.resolved, games, summary).encode()
        except Exception as error:  # whatever it is, the games matter more than their picture
            callback.warn(f"{folder.name} is saved without its {REPORT}: {error!r}")
        return write_run(folder, variant.resolved, games, summary, files)

    def _summarise(
        self,
        index: int,
        run_id: str,
        games: dict[str, Rows],
        reused: int,
        started: datetime,
        callback: Callback,
    ) -> Summary:
        """Judge a variant's games, record the verdict in the ledger, and build its summary."""
        variant, fingerprints = self._job.variants[index], self._fingerprints[index]
        config, gate = variant.config, variant.config.gate
        played = len(games["candidate"]["score"])  # a sequential gate may have stopped early
        bootstrap = gate.bootstrap if gate else None
        blocks = summarise(games["candidate"], games.get("baseline"), bootstrap)
        figures = {**blocks, "rules": asdict(config.rules)}
        impure_ones = impure_arms(config, games, callback.warn)
        standard = self._standards[index]
        judged = judge(gate, figures, config.seeds.games, standard, repeatable=not impure_ones)
        entry, caveats = self._registration.record(index, judged["verdict"], games["candidate"])
        caveats += map(impure, impure_ones)
        caveats += statistical_caveats({**figures, **judged})
        sweep = None
        if self.sweep_id:
            count = len(self._job.variants)
            sweep = SweepPlace(id=self.sweep_id, varied=variant.varied, variants=count)
        return {
            "format": FORMAT,
            "id": run_id,
            "name": variant.resolved["name"],
            **judged,
            **entry,
            "caveats": [caveat._asdict() for caveat in caveats],
            "reproduction_of": self._reproduction_of,
            "seeds": {"start": variant.resolved["seeds"]["start"], "games": played},
            "rules": asdict(config.rules),
            "tape": config.tape.source.key,
            "sweep": sweep,
            "games_played": sum(len(rows["seed"]) for rows in games.values()) - reused,
            "games_reused": reused,
            "started": started.isoformat(timespec="seconds"),
            "wall_seconds": round((datetime.now(UTC) - started).total_seconds(), 3),
            "provenance": code_provenance()
            | {"fingerprints": {arm: each.games for arm, each in fingerprints.items()}}
            | {"models": model_hashes(*config.arms.values(), config.luck_adjust and config.luck)},
        }

    def _warn_if_underpowered(
        self, config: Config, fingerprints: Fingerprints, callback: Callback
    ) -> None:
        """Once a job is enough: a sweep's ranking marks each variant."""
        if self._warned:
            return
        if warning := power_warning(config):
            callback.warn(warning)
        elif warning := power_forecast(
            config, fingerprints, self._store, self._ledger, len(self._job.variants)
        ):
            callback.forecast(warning)
        self._warned = warning is not None

    def _play(
        self, config: Config, fingerprints: Fingerprints, standard: Standard, callback: Callback
    ) -> tuple[dict[str, Rows], int]:
        """Each arm's games up to the look that ends the run, and how many were stored ones."""
        games: dict[str, Rows] = {}
        luck: dict[str, list[Terms]] = {arm: [] for arm in config.arms}
        done = reused = 0

        def first_games(count: int) -> dict[str, Rows]:
            nonlocal done, reused
            if done or count < config.seeds.games:
                callback.looking(done, count)
            # Only the seeds beyond the last look, or `reuse=false` would play the others again.
            part = replace(config, seeds=Seeds(config.seeds.start + done, count - done))
            more, stored = collect_games(part, fingerprints, self._store, self._ledger, callback)
            for arm, rows in more.items():
                games[arm] = (
                    join([{name: games[arm][name] for name in rows}, rows]) if done else rows
                )
            if config.luck_adjust:
                from experiments.playing.luck import Terms, adjust_arms

                callback.adjusting()
                for arm, rows in more.items():
                    luck[arm].append(self._luck_of(part, arm, fingerprints[arm], rows, callback))
                # Afresh at each look, since the weights depend on all the games so far.
                terms = {arm: Terms.join(parts) for arm, parts in luck.items()}
                games.update(adjust_arms(games, terms, config.luck, standard.rules_version))
            done, reused = count, reused + stored
            return games

        take_looks(config.gate, config.seeds.games, config.rules, first_games, standard)
        return games, reused

    def _luck_of(
        self, config: Config, arm: str, played: Fingerprint, games: Rows, callback: Callback
    ) -> "Terms":
        from experiments.playing.collect import measure_luck

        key = digest([played.games, config.seeds.start, len(games["seed"]), luck_plan(config)])
        # A sweep's variants mostly share their baseline.
        if key not in self._luck or not may_reuse(config.arms[arm]):
            self._luck[key] = measure_luck(games, config, callback.warn)
        return self._luck[key]

    def _name_sweep(self) -> str:
        """The same for the same sweep, so that running it again continues its own runs.

        Not under other rules for verdicts; nor once games have been retired, since those runs may
        rest on them; nor with a policy that may have changed while its fingerprint has not.
        """
        retired = cache(self._store.retired_chunks)
        identity = [
            [
                variant.resolved,
                [(each.games, retired(each)) for each in fingerprints.values()],
                luck_plan(variant.config),
            ]
            for variant, fingerprints in zip(self._job.variants, self._fingerprints, strict=True)
        ]
        arms = (arm for variant in self._job.variants for arm in variant.config.arms.values())
        continues = self._job.common.reuse and all(map(may_reuse, arms))
        mark = digest([identity, RULES_VERSION])[:10] if continues else secrets.token_hex(5)
        return f"{slug(self._job.name)}-{mark}"

    def _name_run(self, index: int, variant: Variant) -> str:
        if self.sweep_id:
            width = len(str(len(self._job.variants)))
            label = slug(variant.label.replace("candidate.", ""))
            return f"{self.sweep_id}-{index + 1:0{width}}-{label}"
        return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{slug(self._job.name)}-{secrets.token_hex(3)}"


def _make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SettingError("results_dir", f"cannot make {path}: {error.strerror}") from None
