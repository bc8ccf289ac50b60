"""A whole kind of job, as small as one can be. docs/architecture.md says how to add it to drop7."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from drop7 import Rules
from drop7.tapes import SEEDED
from experiments.config.load import Job, load_settings
from experiments.config.schema import Seeds, Tracking
from experiments.jobs import Kind
from experiments.playing.workspace import GameSpec, Workspace
from experiments.reports.chart import Axis, Chart
from experiments.reports.view import Section, Table, Text, View
from experiments.storage.record import CONFIG, Record, config_text, slug
from experiments.utils.nested import digest
from policies import PolicySettings


@dataclass(frozen=True)
class Settings:
    """To refuse a value, raise `drop7.SettingError(setting, problem)` in `__post_init__`."""

    candidate: PolicySettings  # chosen by name, like any policy
    seeds: Seeds
    name: str | None  # every kind has these four
    workers: int | None
    results_dir: str
    tracking: Tracking


class Lengths(Record):
    """The lengths of one policy's games."""

    PLACE = "lengths"  # its folder in results_dir

    def figures(self) -> dict[str, Any]:
        """Return what a reproduction must give again."""
        return {f"game {at}": moves for at, moves in enumerate(self.summary["moves"], 1)}

    def view(self) -> View:
        """Describe it once, for the terminal, its page, MLflow and Python."""
        name, mean = self.summary["name"], float(np.mean(self.summary["moves"]))
        return self.shown(
            metrics={"moves": mean},  # for MLflow; the other keywords are the fields of `View`
            rows=[{"name": name, "moves": mean}],
            tables=[Table(["name", "moves"], [[name, f"{mean:.1f}"]])],
            conclusion=[Text(f"A game lasts {mean:.1f} moves.")],
            sections=lambda: [Section("", [self._histogram()])],
        )

    def _histogram(self) -> Chart:
        games, edges = np.histogram(self.summary["moves"])
        chart = Chart("Lengths of the games", Axis("moves"), Axis("games", whole=True))
        chart.bins(edges, games, "candidate")  # a colour of reports/templates/report.css
        return chart


def work(job: Job[Settings], workspace: Workspace) -> Iterator[Lengths]:
    """Yield a record for each variant."""
    for variant in job.variants:
        spec = GameSpec(variant.config.candidate, Rules(), SEEDED, variant.config.seeds)
        # An array for each column of a run's games.csv: seed, score, moves, columns and so on.
        games = workspace.games({"candidate": spec}).games["candidate"]
        name = f"{job.name} {variant.label}".strip()
        mark = digest([variant.resolved, workspace.fingerprint(spec.policy, spec.rules).games])
        folder = workspace.results_dir / Lengths.PLACE / f"{slug(name)}-{mark[:8]}"
        summary = {"name": name, "moves": games["moves"].tolist()}
        files = {CONFIG: [config_text(variant.resolved, "lengths")]}
        earlier = Lengths.reopen(folder, workspace.observer.warn)
        yield earlier or Lengths.save(folder, summary, files)


KIND = Kind(
    records=[Lengths], load=partial(load_settings, schema=Settings, command="lengths"), work=work
)
