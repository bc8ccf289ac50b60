"""What a fresh run has to match: a published finding, or a saved run."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from drop7 import SettingError
from experiments.nested import flatten
from experiments.run_folder import read_run
from experiments.statistics import COUNTER_PREFIX

Games = dict[tuple[str, str], dict[str, str]]  # cells of games.csv, by arm and seed

_PUBLISHED = files("experiments.findings") / "published"
_TIMINGS = ("seconds", "ms_per_move")
_BLOCKS = ("candidate", "baseline", "paired", "seeds", "rules", "gate")
# Every games.csv has had these. Not `rows.TALLIES`, which may grow.
_FIRST_COLUMNS = (
    *("score", "moves", "censored", "rises", "board_clears"),
    *("clears", "reveals", "max_chain", "columns"),
)


@dataclass(frozen=True)
class Expected:
    source: str  # "published" or "saved"
    # By path in summary.json. A number given as text was rounded to the decimals that it shows.
    figures: dict[str, Any]
    games: Games
    note: str = ""


def finding_names() -> list[str]:
    return sorted(file.name.removesuffix(".yaml") for file in _PUBLISHED.iterdir())


def published(name: str) -> Expected:
    contents = _read_finding(name)
    games = {
        (arm, seed): cells
        for arm, by_seed in contents.get("games", {}).items()
        for seed, cells in by_seed.items()
    }
    return Expected("published", contents["figures"], games, contents.get("note", ""))


def claim(name: str) -> str:
    return _read_finding(name)["claim"]


def saved(folder: Path) -> Expected:
    """What the folder holds, so that a figure or column added by a later version is no fault."""
    figures = repeatable_figures(read_run(folder).summary)
    # The switch rate is a ratio of two counters, and has no column of its own.
    counters = {path.partition(".rollout.")[2] for path in figures} - {"switch_rate"}
    required = [*_FIRST_COLUMNS, *(COUNTER_PREFIX + name for name in counters if name)]
    absent = dict.fromkeys(required, "absent")
    return Expected(
        "saved", figures, {key: absent | row for key, row in read_games(folder).items()}
    )


def repeatable_figures(summary: Mapping[str, Any]) -> dict[str, Any]:
    """By dotted path, all of a summary that follows from the run's config alone."""
    blocks = {name: summary[name] for name in _BLOCKS if isinstance(summary.get(name), dict)}
    figures = {name: "present" if blocks.get(name) else "absent" for name in _BLOCKS}
    figures |= flatten(blocks | {name: summary.get(name) for name in ("verdict", "underpowered")})
    if "gate" in blocks:
        figures |= _condition_figures(figures.get("gate.conditions"))
    return {path: value for path, value in figures.items() if not path.endswith(_TIMINGS)}


def _condition_figures(results: Any) -> dict[str, Any]:
    results = results if isinstance(results, list) else []
    figures: dict[str, Any] = {"gate.conditions": len(results)}
    for number, result in enumerate(results, 1):
        result = result if isinstance(result, dict) else {}
        words = str(result.get("condition")).split()
        timed = any(word.endswith(_TIMINGS) for word in words)
        for key in ("condition", "comparison", "holds", *(() if timed else ("needed", "seen"))):
            figures[f"gate.conditions.{number}.{key}"] = result.get(key)
    return figures


def read_games(folder: Path) -> Games:
    path = folder / "games.csv"
    games: Games = {}
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                key = row.pop("arm"), row.pop("seed")
                if key in games or None in row or None in row.values():
                    raise SettingError(str(path), f"has a repeated or broken row for {key}")
                games[key] = {name: cell for name, cell in row.items() if name not in _TIMINGS}
    except OSError as error:
        raise SettingError(str(path), f"cannot be read: {error.strerror}") from None
    except (KeyError, UnicodeDecodeError, csv.Error):
        raise SettingError(str(path), "is not the games of a run") from None
    return games


def _read_finding(name: str) -> dict[str, Any]:
    """Every value as text, so that 50.00 keeps its decimals and a seed its hex."""
    return yaml.load((_PUBLISHED / f"{name}.yaml").read_bytes(), yaml.BaseLoader)
