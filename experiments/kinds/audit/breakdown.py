"""Where a variant's regret lies: a row for each position, and their means by kind of position."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from drop7 import Positions
from drop7.rules import DROPS_PER_RISE, SIZE
from experiments.kinds.audit.figures import Decisions, Figures, means_of
from experiments.kinds.audit.positions import Sample, parquet_file

_LOWEST = 4  # height that has a group of its own, with all below it
_MOVES_LEFT = (1, 5), (6, 10), (11, 20), (21, 50)


def breakdown(decisions: Decisions) -> list[Figures]:
    """Give the gain and the regret by countdown, by height, and by moves before the end.

    A group's `share` of the regret is None unless the whole is shown to be above 0.
    """
    regrets = decisions.regrets.mean(axis=1)
    is_sure = decisions.complete and (decisions.mean(regrets).lower or 0) > 0
    return [
        {"by": by, "group": group, "positions": int(rows.sum())}
        | means_of(decisions, rows)
        | {"share": float(regrets[rows].sum() / regrets.sum()) if is_sure else None}
        for by, group, rows in _groups(decisions.sample)
        if rows.any()
    ]


def _groups(sample: Sample) -> Iterator[tuple[str, str, np.ndarray]]:
    positions = Positions(sample.packed)
    for countdown in range(DROPS_PER_RISE, 0, -1):
        yield "countdown", str(countdown), positions.countdowns == countdown
    heights = positions.heights.max(axis=1)
    yield "height", f"up to {_LOWEST}", heights <= _LOWEST
    for height in range(_LOWEST + 1, SIZE + 1):
        yield "height", str(height), heights == height
    left = sample.left * ~sample.censored
    yield "moves_left", f"over {_MOVES_LEFT[-1][1]}", left > _MOVES_LEFT[-1][1]
    for least, most in reversed(_MOVES_LEFT):
        yield "moves_left", f"{least} to {most}", (least <= left) & (left <= most)
    yield "moves_left", "censored", sample.censored


def decisions_file(variants: Mapping[int, Decisions]) -> bytes:
    """Return a Parquet file with a row for each position of each of the `variants`, by number."""
    parts = [_columns(number, each) for number, each in sorted(variants.items())]
    return parquet_file({name: np.concatenate([x[name] for x in parts]) for name in parts[0]})


def _columns(number: int, decisions: Decisions) -> dict[str, Any]:
    sample, values = decisions.sample, decisions.judged.halves.mean(axis=2)
    columns = {"variant": np.full(len(values), number)} | sample.columns()
    columns |= {
        "height": Positions(sample.packed).heights.max(axis=1),
        "column": decisions.columns,
        "baseline_column": decisions.base,
        "gain": decisions.gains,
        "regret": np.where(decisions.complete, decisions.regrets.mean(axis=1), np.nan),
    }
    columns |= {f"judged_{column}": values[:, column] for column in range(SIZE)}
    order = np.lexsort((sample.moves, sample.seeds))
    return {name: np.asarray(each)[order] for name, each in columns.items()}
