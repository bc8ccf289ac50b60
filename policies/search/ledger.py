"""The kernels of `pruning`. They keep a level's ledger, in these arrays.

    places  int32[next disc - 1, board]: each node's row in the next two
    known   float64[place, column]: a ceiling if the column is rough, and otherwise an estimate
    rough   uint8[place]: bits of columns

`level` explains the other arrays.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from drop7.bits import first_bit
from drop7.compiling import helper, lean_kernel
from drop7.expansion import GAME_OVER
from drop7.lanes import bitmask, load, store
from drop7.rules import SIZE
from drop7.tracing import program
from policies.search.backup import element, highest_of, set_element, without_repeats

WIDTH = 8  # of a node's row of known values: a whole vector


@lean_kernel
def add_up(
    first: np.ndarray,
    forked: np.ndarray,
    points: np.ndarray,
    links: np.ndarray,
    branches: int,
    scenarios: int,
    ceilings: np.ndarray,
    death_value: float,
    worth: np.ndarray,
) -> None:
    """Fill `worth` with each move's mean of the `ceilings` of its unmerged outcomes.

    `points` becomes a running total, so that a mean is one difference whether or not the move
    forked. That rounds by far less than an evaluator's tolerance.
    """
    total, last = 0.0, len(ceilings)
    for outcome in range(last):
        ceiling = np.float64(ceilings[outcome])
        value = points[outcome] + (death_value if links[outcome] == GAME_OVER else ceiling)
        points[outcome], total = total, total + value
    points[last] = total
    shares = 1.0, 1.0 / scenarios  # of an outcome, if unforked and if forked
    for node in range(branches):
        for column in range(SIZE):
            start, forks = int64(first[node, column]), int64(forked[node, column])
            stop = min(start + 1 + forks * (scenarios - 1), last)  # a full column has no outcome
            worth[node, column] = (points[uint64(stop)] - points[uint64(start)]) * shares[forks]


@program(returns=np.uint8)
def _enter(
    worth: Any,
    node: Any,
    columns: Any,
    is_new: Any,
    known: Any,
    place: Any,
    rough: Any,
    margin: Any,
    reach: Any,
    owner: Any,
    best: Any,
    doubts: Any,
) -> Any:
    """Enter the `worth` of some `columns`, set the node's best and doubts, and give contenders."""
    bits = 1 << np.arange(WIDTH)
    before = np.where(is_new, np.full(WIDTH, -np.inf), load(known, place * WIDTH, WIDTH))
    values = np.where(bits & columns != 0, load(worth, node * SIZE, WIDTH), before)
    highest = highest_of(values)
    sure = highest_of(np.where(bits & rough != 0, -np.inf, values))
    store(known, place * WIDTH, values)
    store(best, owner, highest[[0]])
    near = bitmask(values >= np.maximum(highest - reach, sure) - margin)
    store(doubts, owner, (rough & near).astype(np.uint8))
    return bitmask(values >= highest - margin) & bitmask(values > -np.inf)


@lean_kernel
def open_ledger(
    owners: np.ndarray,
    played: np.ndarray,
    branches: int,
    worth: np.ndarray,
    entries: int,
    margin: float,
    reach: float,
    places: np.ndarray,
    known: np.ndarray,
    rough: np.ndarray,
    best: np.ndarray,
    doubts: np.ndarray,
) -> None:
    """Give the branches the places from `entries` on, with all their columns rough."""
    for node in range(branches):
        owner, place, columns = owners[node], entries + node, int64(played[node])
        set_element(places, owner, np.int32(place))
        rough[place] = columns
        _enter(
            worth, node, columns, True, known, place, columns, margin, reach, owner, best, doubts
        )


@lean_kernel
def revise(
    owners: np.ndarray,
    next_discs: np.ndarray,
    played: np.ndarray,
    first: np.ndarray,
    forked: np.ndarray,
    points: np.ndarray,
    links: np.ndarray,
    branches: int,
    scenarios: int,
    wanted: np.ndarray,
    worth: np.ndarray,
    doubts_below: np.ndarray,
    margin: float,
    reach: float,
    places: np.ndarray,
    known: np.ndarray,
    rough: np.ndarray,
    best: np.ndarray,
    doubts: np.ndarray,
    contenders: np.ndarray,
) -> None:
    """Enter the new `worth` of the wanted columns. One stays rough while a child has doubts."""
    has_children = len(doubts_below) > 0
    for node in range(branches):
        owner = owners[node]
        columns = element(wanted, owner)
        if not columns:
            continue
        place = element(places, owner)
        left = int64(rough[place]) & ~columns
        if has_children:
            left |= _doubted(
                next_discs, first, forked, links, node, columns, scenarios, doubts_below
            )
        rough[place] = left
        close = int64(
            _enter(
                worth, node, columns, False, known, place, left, margin, reach, owner, best, doubts
            )
        )
        if has_children and close & close - 1:  # the last level has played only the wanted columns
            close = without_repeats(first, forked, points, links, node, close)
        set_element(contenders, owner, np.uint8(close))


@helper
def _doubted(
    next_discs: np.ndarray,
    first: np.ndarray,
    forked: np.ndarray,
    links: np.ndarray,
    node: int,
    columns: int,
    scenarios: int,
    doubts_below: np.ndarray,
) -> int:
    """Those of a node's `columns` that reach a node with doubts."""
    found, strata = 0, len(next_discs)
    while columns:
        column, columns = first_bit(columns), columns & columns - 1
        for scenario in range(scenarios):
            link = links[first[node, column] + scenario * forked[node, column]]
            if link != GAME_OVER and doubts_below[next_discs[scenario % strata, node] - 1, link]:
                found |= 1 << column
                break
    return found
