"""Where a sweep is saved. The same sweep keeps its folders, even as it grows to more games."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

from drop7 import SettingError
from experiments.config.load import Job
from experiments.config.schema import Config
from experiments.config.values import Layer
from experiments.gates.standard import RULES_VERSION
from experiments.kinds.run.record import Run, Sweep
from experiments.kinds.run.registration import fingerprints_of, luck_plan
from experiments.playing.workspace import Workspace
from experiments.storage.record import SUPERSEDED, slug
from experiments.utils.nested import digest


class SweepFolders:
    """The folders of a sweep, and the runs that earlier commands have left in them.

    A sweep with fewer games than it has already is saved apart, so that it replaces nothing.

    Attributes:
        id: The name of the sweep's own folder, and the start of its runs'.
        family: Is shared by sweeps that differ only in `seeds.games` or `eliminate`.
        runs: The folder of each variant.
        earlier: The runs that are there, by their places.
        grown_from: The smaller `seeds.games` at which its family has been seen.
    """

    def __init__(self, job: Job[Config], workspace: Workspace) -> None:
        self._job, self._workspace, games = job, workspace, job.games
        self.family = self._mark([each.as_played(at_any_size=True) for each in job.variants])
        self._open(at_any_size=bool(games))
        if games and any(_games(run) > games for run in self.earlier.values()):
            self._open(at_any_size=False)
        self.grown_from = sorted({size for size in self._sizes() if games and size < games})

    def outgrown(self) -> set[int]:
        """Return the places of the earlier runs that have fewer games than are now asked for."""
        return {place for place, run in self.earlier.items() if _games(run) in self.grown_from}

    def supersede(self, places: Iterable[int]) -> None:
        """Move these earlier runs, and the sweep that lists them, to where they still open."""
        if not (runs := [self.earlier.pop(place) for place in places if place in self.earlier]):
            return
        aside = self._workspace.results_dir / SUPERSEDED / f"{self.id}-{_games(runs[0])}"
        if any((aside / Run.PLACE / run.folder.name).exists() for run in runs):
            aside = aside.with_name(f"{aside.name}-{secrets.token_hex(3)}")
        for folder in (self.sweep, *(run.folder for run in runs)):
            (aside / folder.parent.name).mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):  # it was never saved, or another command has moved it
                folder.rename(aside / folder.parent.name / folder.name)
        self._workspace.observer.note(f"The sweep as it was before is kept in {aside}")

    def _sizes(self) -> Iterator[int]:
        """Yield each `seeds.games` that a sweep of its family has had."""
        yield from map(_games, self.earlier.values())
        for kept in (self._workspace.results_dir / SUPERSEDED).glob(f"{self.id}-*"):
            with suppress(ValueError):
                yield int(kept.name.removeprefix(f"{self.id}-").partition("-")[0])
        for folder in self.sweep.parent.glob(f"{slug(self._job.name)}-*"):
            with suppress(SettingError):
                if (summary := Sweep.open(folder).summary).get("family") == self.family:
                    yield from filter(None, [summary["games"], *summary["grown_from"]])

    def _open(self, *, at_any_size: bool) -> None:
        written = [x.at_any_size if at_any_size else x.resolved for x in self._job.variants]
        self.id = f"{slug(self._job.name)}-{self._mark(written)}"
        results, width = self._workspace.results_dir, len(str(len(self._job.variants)))
        labels = (slug(each.label.replace("candidate.", "")) for each in self._job.variants)
        names = (f"{self.id}-{number:0{width}}-{label}" for number, label in enumerate(labels, 1))
        self.sweep = results / Sweep.PLACE / self.id
        self.runs = [results / Run.PLACE / name for name in names]
        found = (Run.reopen(folder, self._workspace.observer.warn) for folder in self.runs)
        self.earlier = {place: run for place, run in enumerate(found) if run}

    def _mark(self, configs: list[Layer]) -> str:
        """Give the same sweep the same mark, so that running it again continues its own runs.

        Not under other rules for verdicts; nor once games have been retired, since those runs may
        rest on them; nor with a policy that may have changed while its fingerprint has not.
        """
        retired, identity = cache(self._workspace.store.retired_chunks), []
        for variant, written in zip(self._job.variants, configs, strict=True):
            names = fingerprints_of(variant.config, self._workspace).values()
            games = [(each.games, retired(each)) for each in names]
            identity.append([written, games, luck_plan(variant.config)])
        arms = (arm for variant in self._job.variants for arm in variant.config.arms.values())
        continues = all(map(self._workspace.may_reuse, arms))
        return digest([identity, RULES_VERSION])[:10] if continues else secrets.token_hex(5)


def _games(run: Run) -> int:
    return run.config["seeds"]["games"]
