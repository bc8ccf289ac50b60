"""Plays, judges and saves each variant of a run or a sweep."""

import secrets
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from typing import Any

from experiments.config.load import Job, Request, Variant, load_job
from experiments.config.models import model_copies, model_hashes
from experiments.config.schema import Config, Seeds
from experiments.errors import RunError
from experiments.gates import judge
from experiments.gates.standard import RULES_VERSION, Standard
from experiments.gates.verdict import impure, statistical_caveats
from experiments.jobs import Kind
from experiments.kinds.run.forecast import power_forecast, power_warning
from experiments.kinds.run.ranking import settings_label
from experiments.kinds.run.record import GAMES, Run, RunSummary, Sweep, SweepPlace, games_text
from experiments.kinds.run.registration import (
    Registration,
    fingerprints_of,
    game_specs,
    luck_plan,
)
from experiments.playing.luck import Terms, adjust_arms
from experiments.playing.observer import Observer, Progress
from experiments.playing.workspace import Played, Workspace
from experiments.statistics.bounds import Bootstrap
from experiments.statistics.summary import summarise
from experiments.storage.fingerprint import code_provenance, user_code_parts
from experiments.storage.game_store import Rows, join
from experiments.storage.record import CONFIG, config_text, now, results_folder, slug
from experiments.utils.nested import digest
from experiments.utils.text import clock, number, score_kind

LONG_RUN_SECONDS = 120  # with this much left, a user may want to stop and plan the run again


class ProgressLine:
    """Tells an observer how far a variant's games have come.

    Attributes:
        heading: Names the variant, in a sweep.
        forecast: Says that the games may be too few. It is shown once, if the run proves long.
    """

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self.heading = self.forecast = ""

    def show(self, progress: Progress, part: str, *, paired: bool, has_mean: bool = True) -> None:
        """Show the time left and the mean so far, after the `part` of the seeds that is played."""
        left = progress.seconds_left
        if self.forecast and (left or 0) > LONG_RUN_SECONDS:
            self._observer.note(self.forecast)
            self.forecast = ""
        words = [f"{progress.done:,}/{progress.total:,} {'pairs' if paired else 'games'}"]
        words.append(f"{progress.moves:,} moves" if left is None else f"{clock(left)} left")
        if progress.mean is not None and has_mean:
            mean = f"{'difference' if paired else 'mean'} {number(progress.mean, signed=paired)}"
            words.append(f"{score_kind(False)} {mean} over {progress.counted:,}")
        status = part + ", ".join(words)
        self._observer.progress(progress.done / progress.total, status, self.heading)


def play_arms(
    config: Config, seeds: Seeds, workspace: Workspace, line: ProgressLine, part: str = ""
) -> Played:
    """Return each arm's games on these `seeds`, and the baseline's on its further ones."""
    specs, paired = game_specs(config, seeds), config.baseline is not None
    line.show(Progress(0, seeds.games, 0, None, None, 0), part, paired=paired)
    games, reused = workspace.games(specs, lambda seen: line.show(seen, part, paired=paired))
    if config.baseline_factor > 1:
        further = Seeds(seeds.stop, seeds.games * (config.baseline_factor - 1))
        alone = {"baseline": specs["baseline"]._replace(seeds=further)}
        part = "the baseline's further seeds: "
        more = workspace.games(alone, lambda x: line.show(x, part, paired=False, has_mean=False))
        games["baseline"] = join([games["baseline"], more.games["baseline"]])
        reused += more.reused
    return Played(games, reused)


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
        self._registration = Registration(job, workspace, reproducing=reproduction_of is not None)
        self._job = self._registration.job
        self._sweep_id = self._name_sweep() if job.swept else None

    def records(self) -> Iterator[Run | Sweep]:
        """Yield each run as it is saved, and then their sweep. A failed variant stops no other."""
        if not self._sweep_id:
            yield self._run(0)
            return
        started, runs, failed, variants = now(), [], {}, self._job.variants
        for index, variant in enumerate(variants):
            label = settings_label(variant.varied)
            self._line.heading = f"[{index + 1}/{len(variants)}] {label}"
            try:
                run = self._run(index)
            except RunError as error:
                failed[label] = str(error)
                self._observer.failed(label, error)
            else:
                runs.append(run.folder.name)
                yield run
        summary = {
            "id": self._sweep_id,
            "name": self._job.name,
            "swept": list(variants[0].varied),
            "variants": len(variants),
            "runs": runs,
            "failed": failed,
            "finished": True,
            "experiment": self._job.site.tracking.experiment,
            "started": started,
        }
        folder = self._workspace.results_dir / Sweep.PLACE / self._sweep_id
        if earlier := Sweep.reopen(folder, self._observer.warn):
            yield earlier.update(summary | {"started": earlier.summary["started"]}, {})
        else:
            yield Sweep.save(folder, summary, {})

    def _run(self, index: int) -> Run:
        variant = self._job.variants[index]
        config = variant.config
        folder = self._workspace.results_dir / Run.PLACE / self._name_run(index, variant)
        if earlier := Run.reopen(folder, self._observer.warn):  # from an earlier go at this sweep
            if any(map(user_code_parts, config.arms.values())):  # raises if that code now fails
                self._workspace.games(game_specs(config, Seeds(config.seeds.start, 1)))
            total = sum(block["games"] for block in earlier.arms.values())
            return Run(folder, earlier.summary | {"games_played": 0, "games_reused": total})

        started = datetime.now(UTC)
        standard = self._standard or self._registration.standard(index)
        self._warn_if_underpowered(config)
        played = self._play(config, standard)
        summary = self._summarise(index, folder.name, played, standard, started)
        files: dict[str, Any] = {name: [data] for name, data in model_copies(config).items()}
        files |= {CONFIG: [config_text(variant.resolved, "run")], GAMES: games_text(played.games)}
        return Run.save(folder, summary, files)

    def _play(self, config: Config, standard: Standard) -> Played:
        """Return the games of the first look that decides the gate, or else all of them.

        A look sees exactly the first so many seeds, so neither the order in which games end nor
        the store can move the stop.
        """
        games: dict[str, Rows] = {}
        luck: dict[str, list[Terms]] = {arm: [] for arm in config.arms}
        gate, planned, done, reused = config.gate, config.seeds.games, 0, 0
        for count in gate.looks(planned) if gate else [planned]:
            # Only the seeds beyond the last look, or `reuse=false` would play the others again.
            seeds = Seeds(config.seeds.start + done, count - done)
            part = f"seeds {done + 1:,} to {count:,}: " if seeds != config.seeds else ""
            more, stored = play_arms(config, seeds, self._workspace, self._line, part)
            for arm, rows in more.items():
                games[arm] = join([{x: games[arm][x] for x in rows}, rows]) if done else rows
            done, reused = count, reused + stored
            if config.luck_adjust:
                self._observer.progress(1, "adjusting for luck...", self._line.heading)
                for arm, rows in more.items():
                    found = self._workspace.luck(
                        rows, config.luck, config.rules, config.tape.source
                    )
                    luck[arm].append(found)
                # Afresh at each look, since the weights depend on all the games so far.
                terms = {arm: Terms.join(parts) for arm, parts in luck.items()}
                games = adjust_arms(games, terms, config.luck, standard.rules_version)
            if count < planned:
                figures = _plain_figures(config, games, Bootstrap(resamples=0))
                if judge(gate, figures, planned, standard)["verdict"] != "inconclusive":
                    break
        return Played(games, reused)

    def _summarise(
        self, index: int, run_id: str, played: Played, standard: Standard, started: datetime
    ) -> RunSummary:
        """Judge a variant's games, record the verdict in the ledger, and build its summary."""
        variant, (games, reused) = self._job.variants[index], played
        config, gate = variant.config, variant.config.gate
        figures = _plain_figures(config, games, gate.bootstrap if gate else None)
        specs = game_specs(config).items()
        impure_arms = [arm for arm, x in specs if not self._workspace.repeats(arm, x, games[arm])]
        judged = judge(gate, figures, config.seeds.games, standard, repeatable=not impure_arms)
        entry, caveats = self._registration.record(index, judged["verdict"], games["candidate"])
        caveats += map(impure, impure_arms)
        caveats += statistical_caveats({**figures, **judged})
        sweep = None
        if self._sweep_id:
            count = len(self._job.variants)
            sweep = SweepPlace(id=self._sweep_id, varied=variant.varied, variants=count)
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
            "games_played": sum(len(rows["seed"]) for rows in games.values()) - reused,
            "games_reused": reused,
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

    def _name_sweep(self) -> str:
        """Give the same sweep the same id, so that running it again continues its own runs.

        Not under other rules for verdicts; nor once games have been retired, since those runs may
        rest on them; nor with a policy that may have changed while its fingerprint has not.
        """
        retired, identity = cache(self._workspace.store.retired_chunks), []
        for variant in self._job.variants:
            names = fingerprints_of(variant.config, self._workspace).values()
            games = [(each.games, retired(each)) for each in names]
            identity.append([variant.resolved, games, luck_plan(variant.config)])
        arms = (arm for variant in self._job.variants for arm in variant.config.arms.values())
        continues = all(map(self._workspace.may_reuse, arms))
        mark = digest([identity, RULES_VERSION])[:10] if continues else secrets.token_hex(5)
        return f"{slug(self._job.name)}-{mark}"

    def _name_run(self, index: int, variant: Variant[Config]) -> str:
        if self._sweep_id:
            width = len(str(len(self._job.variants)))
            label = slug(variant.label.replace("candidate.", ""))
            return f"{self._sweep_id}-{index + 1:0{width}}-{label}"
        return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{slug(self._job.name)}-{secrets.token_hex(3)}"


def _plain_figures(
    config: Config, games: dict[str, Rows], bootstrap: Bootstrap | None
) -> dict[str, Any]:
    blocks = summarise(games["candidate"], games.get("baseline"), bootstrap)
    return {**blocks, "rules": asdict(config.rules)}


def _load(request: Request) -> Job[Config]:
    return load_job(
        request.file, request.overrides, multirun=request.multirun, settings=request.settings
    )


PLAYING = Kind[Config](
    records=(Run, Sweep), load=_load, work=lambda job, space: Runner(job, space).records()
)
