"""Reads what a fresh run has to match, from a published finding or from a saved run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any, Literal

import yaml

from experiments.config.schema import seed_text
from experiments.gates.standard import Standard, standard_of
from experiments.kinds.run.record import Run
from experiments.statistics.summary import ADJUSTED, COUNTER_GROUPS
from experiments.utils.nested import flatten

GameCells = dict[tuple[str, str], dict[str, str]]  # cells of games.csv, by arm and seed

_PUBLISHED = files("experiments.kinds.run") / "published"
_AS_PUBLISHED = Standard(rules_version=1)  # their bounds are plain t and bootstrap ones
_TIMINGS = ("seconds", "ms_per_move")
_BLOCKS = ("candidate", "baseline", "paired", "seeds", "rules", "gate")


@dataclass(frozen=True)
class Expected:
    """The metrics and the games that a reproduction must give."""

    source: Literal["published", "saved"]
    # By path in summary.json. A number given as text was rounded to the decimals that it shows.
    metrics: dict[str, Any]
    games: GameCells
    standard: Standard  # what the original was held to
    note: str = ""
    first: int | None = None  # only the games on this many seeds are expected, and no metric

    def on_first(self, seeds: range, *, adjusted: bool) -> "Expected":
        """Keep only the games on these seeds, with their luck-adjusted scores or without."""
        wanted = set(map(seed_text, seeds))
        games = {
            key: {name: cell for name, cell in cells.items() if adjusted or name != ADJUSTED}
            for key, cells in self.games.items()
            if key[1] in wanted
        }
        return replace(self, metrics={}, games=games, note="", first=len(seeds))


def finding_names() -> list[str]:
    """List the names of the published findings."""
    return sorted(file.name.removesuffix(".yaml") for file in _PUBLISHED.iterdir())


def published(name: str) -> Expected:
    """Read what a published finding expects."""
    contents = _read_finding(name)
    games = {
        (arm, seed): cells
        for arm, by_seed in contents.get("games", {}).items()
        for seed, cells in by_seed.items()
    }
    return Expected(
        "published", contents["figures"], games, _AS_PUBLISHED, contents.get("note", "")
    )


def claim(name: str) -> str:
    """Give the sentence that sums up a published finding."""
    return _read_finding(name)["claim"]


def saved(run: Run) -> Expected:
    """Expect what a saved run holds. A metric or column that a later version adds is no fault."""
    absent = dict.fromkeys(_counter_columns(run.summary), "absent")
    games = {key: absent | cells for key, cells in game_cells(run).items()}
    return Expected("saved", repeatable_metrics(run.summary), games, standard_of(run.summary))


def _counter_columns(summary: Mapping[str, Any]) -> list[str]:
    """List the columns of games.csv that a summary's totals were made from."""
    return [
        prefix + name
        for arm in ("candidate", "baseline")
        for group, prefix in COUNTER_GROUPS.items()
        for name in (summary.get(arm) or {}).get(group) or ()
        if name != "switch_rate"  # a ratio of two counters
    ]


def repeatable_metrics(summary: Mapping[str, Any]) -> dict[str, Any]:
    """Pick, by dotted path, all of a summary that follows from the run's config alone."""
    blocks = {name: summary[name] for name in _BLOCKS if isinstance(summary.get(name), dict)}
    metrics = {name: "present" if blocks.get(name) else "absent" for name in _BLOCKS}
    metrics |= flatten(blocks | {name: summary.get(name) for name in ("verdict", "underpowered")})
    if "gate" in blocks:
        metrics |= _condition_metrics(metrics.get("gate.conditions"))
    return {path: value for path, value in metrics.items() if not path.endswith(_TIMINGS)}


def _condition_metrics(results: Any) -> dict[str, Any]:
    results = results if isinstance(results, list) else []
    metrics: dict[str, Any] = {"gate.conditions": len(results)}
    for number, result in enumerate(results, 1):
        result = result if isinstance(result, dict) else {}
        words = str(result.get("condition")).split()
        timed = any(word.endswith(_TIMINGS) for word in words)
        for key in ("condition", "result", "holds", *(() if timed else ("needed", "seen"))):
            metrics[f"gate.conditions.{number}.{key}"] = result.get(key)
    return metrics


def game_cells(run: Run) -> GameCells:
    """Read a run's games.csv as text, without the timings."""
    table = run.cells().drop(columns="seconds")
    names, rows = list(map(str, table)), table.to_numpy().tolist()
    games = (dict(zip(names, row, strict=True)) for row in rows)
    return {(cells.pop("arm"), cells.pop("seed")): cells for cells in games}


def _read_finding(name: str) -> dict[str, Any]:
    """Read every value as text, so that 50.00 keeps its decimals and a seed its hex."""
    return yaml.load((_PUBLISHED / f"{name}.yaml").read_bytes(), yaml.BaseLoader)
