"""Checks a fresh run against what was expected of it, metric by metric and game by game."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from experiments.kinds.run.expected import Expected, game_cells, repeatable_metrics
from experiments.kinds.run.record import Run
from experiments.utils.nested import flatten

_DECIMAL = re.compile(r"-?\d+(\.\d+)?")


@dataclass(frozen=True)
class MetricCheck:
    """One metric as expected and as measured. `path` is its dotted path in summary.json."""

    path: str
    expected: Any
    measured: Any
    same: bool


@dataclass(frozen=True)
class GameCheck:
    """One game's cells of games.csv, as expected and as measured."""

    arm: str
    seed: str
    expected: dict[str, str]  # empty if the game is missing on that side
    measured: dict[str, str]

    @property
    def differing(self) -> list[str]:
        """The columns that differ, or `missing` if one side lacks the game."""
        if not self.expected or not self.measured:
            return ["missing"]
        return [name for name, cell in self.expected.items() if self.measured.get(name) != cell]


@dataclass(frozen=True)
class RunCheck:
    """The checks of all of a run's metrics and games."""

    metrics: list[MetricCheck]
    games: list[GameCheck]

    @property
    def differences(self) -> int:
        """How many metrics and games differ."""
        metrics = sum(not each.same for each in self.metrics)
        return metrics + sum(bool(each.differing) for each in self.games)


def check_run(expected: Expected, run: Run) -> RunCheck:
    """Check a fresh run against a published finding or a saved run."""
    measured = flatten(run.summary) | repeatable_metrics(run.summary)
    metrics = [
        MetricCheck(path, value, measured.get(path), _same(value, measured.get(path)))
        for path, value in expected.metrics.items()
    ]
    played = game_cells(run)
    # A saved run has to list every game. A finding lists the ones that are known.
    keys = expected.games | (played if expected.source == "saved" else {})
    games = [GameCheck(*key, expected.games.get(key, {}), played.get(key, {})) for key in keys]
    return RunCheck(metrics, games)


def decimals(expected: Any) -> int | None:
    """Count the decimals that a published number was rounded to. None for anything else."""
    if isinstance(expected, str) and _DECIMAL.fullmatch(expected):
        return len(expected.partition(".")[2])
    return None


def _same(expected: Any, measured: Any) -> bool:
    if not isinstance(measured, int | float):
        return expected == measured
    if (places := decimals(expected)) is not None:
        return abs(Decimal(expected) - Decimal(measured)) <= Decimal(5).scaleb(-places - 1)
    # Bounds may differ in their last bits between versions of SciPy.
    if isinstance(expected, float):
        return math.isclose(expected, measured, rel_tol=1e-11, abs_tol=1e-7)
    return expected == measured
