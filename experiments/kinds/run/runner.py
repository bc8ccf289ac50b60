"""Plays, judges and saves each variant of a run or a sweep."""

import secrets
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from experiments.config.load import Job
from experiments.config.models import model_copies, model_hashes
from experiments.config.schema import Config, Seeds
from experiments.errors import RunError
from experiments.gates import judge
from experiments.gates.standard import Standard
from experiments.gates.verdict import impure, statistical_caveats
from experiments.kinds.run.forecast import power_forecast, power_warning
from experiments.kinds.run.playthrough import Playthrough, ProgressLine
from experiments.kinds.run.race import Race, idle_warning, is_race
from experiments.kinds.run.ranking import settings_label
from experiments.kinds.run.record import (
    GAMES,
    Elimination,
    Run,
    RunSummary,
    Sweep,
    SweepPlace,
    games_text,
)
from experiments.kinds.run.registration import Registration, fingerprints_of, game_specs
from experiments.kinds.run.sweep_folders import SweepFolders
from experiments.playing.workspace import Workspace
from experiments.statistics.bounds import Bootstrap
from experiments.statistics.summary import summarise
from experiments.storage.fingerprint import code_provenance, user_code_parts
from experiments.storage.game_store import Rows
from experiments.storage.record import CONFIG, config_text, now, results_folder, slug, sweep_text


class Runner:
    """Does a job of runs. All that can refuse it happens as this is made, before the first game.

    Args:
        job: One run, or a sweep.
        workspace: Plays its games.
        reproduction_of: The run or finding that it repeats. Then it is no attempt at its gate.
        standard: What that original was held to.
    """

    def __init__(
        self,
        job: Job[Config],
        workspace: Workspace,
        reproduction_of: str | None = None,
        standard: Standard | None = None,
    ) -> None:
        self._workspace, self._observer = workspace, workspace.observer
        self._reproduction_of, self._standard = reproduction_of, standard
        self._line = ProgressLine(workspace.observer)
        self._warned = reproduction_of is not None
        for place in (Run.PLACE, Sweep.PLACE) if job.swept else (Run.PLACE,):
            results_folder(str(workspace.results_dir / place))  # refuses what cannot be a folder
        self._races = is_race(job)
        if warning := idle_warning(job):
            self._observer.warn(warning)
        self._registration = Registration(job, workspace, reproducing=reproduction_of is not None)
        self._job = self._registration.job
        self._folders = SweepFolders(self._job, workspace) if job.swept else None

    def records(self) -> Iterator[Run | Sweep]:
        """Yield each run as it is saved, and then their sweep. A failed variant stops no other."""
        if self._folders:
            yield from self._sweep(self._folders)
            return
        name = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{slug(self._job.name)}-{secrets.token_hex(3)}"
        folder = self._workspace.results_dir / Run.PLACE / name
        yield Run.save(folder, *self._run(0, folder))

    def _sweep(self, folders: SweepFolders) -> Iterator[Run | Sweep]:
        started, runs, failed, variants = now(), [], {}, self._job.variants
        labels, stale = [settings_label(each.varied) for each in variants], folders.outgrown()
        configs, results = [each.config for each in variants], {}
        race = Race(labels, configs, self._workspace, self._line)
        if self._races and (stale or len(folders.earlier) < len(variants)):
            self._warn_if_underpowered(self._job.common)
            results = race.results()
            # A variant that has been mended, or that now fails, can change how the others fare.
            saved = {place: run.summary["elimination"] for place, run in folders.earlier.items()}
            stale |= {place for place, each in saved.items() if each != results.get(place)}
        for index, (label, folder) in enumerate(zip(labels, folders.runs, strict=True)):
            self._line.heading = f"[{index + 1}/{len(variants)}] {label}"
            try:
                if index in race.errors:
                    raise race.errors[index]
                if index in folders.earlier and index not in stale:
                    run = self._continued(configs[index], folders.earlier[index])
                else:
                    games = race.games.pop(index, None)
                    contents = self._run(index, folder, games, results.get(index))
                    # Only now, so that a sweep stays whole until it has a run to put in its place.
                    folders.supersede(stale)
                    run = Run.save(folder, *contents)
            except RunError as error:
                failed[label] = str(error)
                self._observer.failed(label, error)
            else:
                runs.append(run.folder.name)
                yield run
        folders.supersede(stale)
        summary = {
            "id": folders.id,
            "family": folders.family,
            "name": self._job.name,
            "swept": self._job.swept,
            "variants": len(variants),
            "games": self._job.games,
            "grown_from": folders.grown_from,
            "eliminate": self._races,
            "runs": runs,
            "failed": failed,
            "finished": True,
            "experiment": self._job.site.tracking.experiment,
            "started": started,
        }
        copies = model_copies([each.config for each in variants])
        files = {name: [data] for name, data in copies.items()}
        files[CONFIG] = [sweep_text(self._job.name, variants, "run").encode()]
        if earlier := Sweep.reopen(folders.sweep, self._observer.warn):
            kept = {
                key: earlier.summary.get(key, summary[key]) for key in ("started", "grown_from")
            }
            yield earlier.update(summary | kept, files)
        else:
            yield Sweep.save(folders.sweep, summary, files)

    def _continued(self, config: Config, earlier: Run) -> Run:
        """Return a run from an `earlier` go at this sweep, as one that played nothing now."""
        if any(map(user_code_parts, config.arms.values())):  # raises if that code now fails
            self._workspace.games(game_specs(config, Seeds(config.seeds.start, 1)))
        total = sum(block["games"] for block in earlier.arms.values())
        return Run(earlier.folder, earlier.summary | {"games_played": 0, "games_reused": total})

    def _run(
        self,
        index: int,
        folder: Path,
        so_far: Playthrough | None = None,
        raced: Elimination | None = None,
    ) -> tuple[RunSummary, dict[str, Any]]:
        """Play and judge a variant, and return the summary and the files of its run."""
        variant = self._job.variants[index]
        config, standard = variant.config, self._standard or self._registration.standard(index)
        if self._folders and not config.gate:  # the ledger knows only a gate's looks
            sizes = {*standard.earlier_games, *self._folders.grown_from}
            standard = standard._replace(earlier_games=tuple(sorted(sizes)))
        if raced:
            standard = standard._replace(dropped_at=raced["dropped_at"])
        self._warn_if_underpowered(config)
        playthrough = so_far or Playthrough(config, self._workspace, self._line)
        started = datetime.now(UTC) - timedelta(seconds=playthrough.seconds)  # its part of a race
        games = _decided(config, standard, playthrough)
        summary = self._summarise(index, folder.name, games, playthrough, standard, started)
        if raced:
            summary["elimination"] = raced
        files: dict[str, Any] = {name: [data] for name, data in model_copies(config).items()}
        files |= {CONFIG: [config_text(variant.resolved, "run")], GAMES: games_text(games)}
        return summary, files

    def _summarise(
        self,
        index: int,
        run_id: str,
        games: dict[str, Rows],
        playthrough: Playthrough,
        standard: Standard,
        started: datetime,
    ) -> RunSummary:
        """Judge a variant's games, record the verdict in the ledger, and build its summary."""
        variant = self._job.variants[index]
        config, gate = variant.config, variant.config.gate
        figures = _plain_figures(config, games, gate.bootstrap if gate else None)
        specs = game_specs(config).items()
        impure_arms = [arm for arm, x in specs if not self._workspace.repeats(arm, x, games[arm])]
        judged = judge(gate, figures, config.seeds.games, standard, repeatable=not impure_arms)
        entry, caveats = self._registration.record(index, judged["verdict"], games["candidate"])
        caveats += map(impure, impure_arms)
        caveats += statistical_caveats({**figures, **judged})
        sweep = None
        if self._folders:
            count = len(self._job.variants)
            sweep = SweepPlace(id=self._folders.id, varied=variant.varied, variants=count)
        fingerprints = fingerprints_of(config, self._workspace)
        return {
            "id": run_id,
            "name": variant.resolved["name"],
            **judged,
            **entry,
            "caveats": [caveat._asdict() for caveat in caveats],
            "reproduction_of": self._reproduction_of,
            "seeds": variant.resolved["seeds"] | {"games": judged["candidate"]["games"]},
            "rules": asdict(config.rules),
            "tape": config.tape.source.key,
            "sweep": sweep,
            "games_played": playthrough.played,
            "games_reused": playthrough.reused,
            "started": started.isoformat(timespec="seconds"),
            "wall_seconds": round((datetime.now(UTC) - started).total_seconds(), 3),
            "provenance": code_provenance()
            | {"fingerprints": {arm: each.games for arm, each in fingerprints.items()}}
            | {"models": model_hashes(*config.arms.values(), config.luck_adjust and config.luck)},
        }

    def _warn_if_underpowered(self, config: Config) -> None:
        """Once a job is enough: a sweep's ranking marks each variant."""
        if self._warned:
            return
        if warning := power_warning(config):
            self._observer.warn(warning)
        elif warning := power_forecast(config, self._workspace, len(self._job.variants)):
            self._line.forecast = warning
        self._warned = warning is not None


def _decided(config: Config, standard: Standard, playthrough: Playthrough) -> dict[str, Rows]:
    """Return the games of the first look that decides the gate, or else all that the run has.

    A look sees exactly the first so many seeds, so neither the order in which games end nor the
    store can move the stop.
    """
    gate, planned = config.gate, config.seeds.games
    *early, last = gate.looks(planned) if gate else [planned]
    for count in early:
        games = playthrough.first(count, config.arms, standard.rules_version)
        figures = _plain_figures(config, games, Bootstrap(resamples=0))
        if judge(gate, figures, planned, standard)["verdict"] != "inconclusive":
            return games
    return playthrough.first(standard.dropped_at or last, config.arms, standard.rules_version)


def _plain_figures(
    config: Config, games: dict[str, Rows], bootstrap: Bootstrap | None
) -> dict[str, Any]:
    blocks = summarise(games["candidate"], games.get("baseline"), bootstrap)
    return {**blocks, "rules": asdict(config.rules)}
