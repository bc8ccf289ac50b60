"""The layout of summary.json, and the check that a file which is read back has it.

A key that is `NotRequired` is missing from the runs of some earlier version, or from some runs.
"""

import re
from collections.abc import Iterator
from functools import cache
from types import UnionType
from typing import Any, Literal, NotRequired, TypedDict, get_args, get_origin, is_typeddict

from experiments.gates.verdict import Judgement
from experiments.statistics.summary import statistic_names
from experiments.storage.ledger import Preregistration

# The ends of the names of statistics that the earliest runs lack.
_ADDED_LATER = ("skewness", "hall_lower", "hall_upper", "clears_ratio", "clears_wins")


class SeedRange(TypedDict):
    """The seeds that were played: `games` of them from `start`, which is in hexadecimal."""

    start: str
    games: int


class SweepPlace(TypedDict):
    """A run's sweep: its id, this run's value of each swept setting, and the number of runs."""

    id: str
    varied: dict[str, Any]
    variants: NotRequired[int]


class Summary(Judgement, Preregistration):
    """All that summary.json says of a run: its verdict, its statistics, and what made it."""

    format: int
    id: str
    name: str
    caveats: NotRequired[list[dict[str, str]]]  # each has a kind and a text
    reproduction_of: str | None
    seeds: SeedRange
    rules: dict[str, int]
    tape: NotRequired[str]
    sweep: SweepPlace | None
    games_played: int
    games_reused: int
    started: str
    wall_seconds: float
    provenance: dict[str, Any]  # versions, the commit, and the hashes of policies and models
    adjusted_afterwards: NotRequired[dict[str, Any]]  # the same, of a later luck adjustment


def faults(summary: Any) -> Iterator[str]:
    """Yield the dotted path of each entry that a parsed summary.json lacks or has in a wrong type.

    Take only the first, since the later checks rest on the earlier ones.
    """
    yield from mismatches(summary, Summary)
    if not re.fullmatch("0x[0-9a-f]+", summary["seeds"]["start"]):
        yield "seeds.start"
    for path in _first_statistics():
        block, _, name = path.partition(".")
        if summary[block] is not None:
            yield from mismatches(summary[block].get(name, "absent"), float | None, path)


def mismatches(value: Any, kind: Any, path: str = "") -> Iterator[str]:
    """Yield the dotted path of each part of parsed JSON that does not have the type `kind`."""
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if origin is NotRequired or (origin is UnionType and value is not None):
        yield from mismatches(value, parts[0], path)  # the only unions are `X | None`
    elif is_typeddict(kind) and isinstance(value, dict):
        for key, part in kind.__annotations__.items():
            if key in value:
                yield from mismatches(value[key], part, f"{path}.{key}".lstrip("."))
            elif key in kind.__required_keys__:
                yield f"{path}.{key}".lstrip(".")
    elif origin is list and isinstance(value, list):
        for index, item in enumerate(value):
            yield from mismatches(item, parts[0], f"{path}.{index}")
    elif origin is Literal or is_typeddict(kind):
        yield from [path] * (value not in parts)
    elif origin not in (UnionType, Any):
        yield from [path] * (not isinstance(value, int | float if kind is float else origin))


@cache
def _first_statistics() -> list[str]:
    return [name for name in statistic_names() if not name.endswith(_ADDED_LATER)]
