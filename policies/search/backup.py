"""The kernels that join the levels of a search tree. `level` and `branching` explain the arrays."""

from typing import Any

import numpy as np
from numba import int64, uint64

from drop7.bits import first_bit
from drop7.compiling import helper, lean_kernel
from drop7.expansion import GAME_OVER
from drop7.lanes import Lanes, bitmask, load, store, when, while_loop
from drop7.rules import SIZE
from drop7.tracing import program
from policies.policy import CENTRE_FIRST

ALL_COLUMNS = (1 << SIZE) - 1
_CENTRE_FIRST = np.array(CENTRE_FIRST)


@program(returns=np.int64)
def element(array: Any, place: Any) -> Any:
    """Read a whole number from `array` at a flat `place`."""
    return load(array, place)


set_element = program()(store)


@lean_kernel
def pass_down(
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
    wanted_below: np.ndarray,
    choice: np.ndarray | None,
    boards: int,
) -> int:
    """Mark the nodes that the wanted moves reach as wanted on the level below, and count them.

    All their columns are wanted, or only those in `choice` if it is given.
    """
    for disc in range(SIZE):
        for board in range(boards):
            wanted_below[disc, board] = 0
    count, strata = 0, len(next_discs)
    for node in range(branches):
        columns = element(wanted, owners[node]) & played[node]
        while columns:
            column, columns = first_bit(columns), columns & columns - 1
            outcome, stride, stratum = int64(first[node, column]), forked[node, column], 0
            for _ in range(scenarios if stride else strata):
                link, disc = links[uint64(outcome)], uint64(next_discs[stratum, node] - 1)
                if link != GAME_OVER:
                    child = disc, uint64(link)
                    count += wanted_below[child] == 0
                    wanted_below[child] = ALL_COLUMNS if choice is None else choice[child]
                outcome, stratum = outcome + stride, stratum + 1 if stratum + 1 < strata else 0
    return count


@lean_kernel
def back_up(
    owners: np.ndarray,
    next_discs: np.ndarray,
    played: np.ndarray,
    first: np.ndarray,
    forked: np.ndarray,
    points: np.ndarray,
    links: np.ndarray,
    branches: int,
    outcomes: int,
    rows: np.ndarray,
    values: np.ndarray,
    death_value: float,
    margin: float,
    wanted: np.ndarray,
    worth: np.ndarray,
    best: np.ndarray,
    contenders: np.ndarray,
) -> None:
    """Value each wanted column from `values[next disc - 1, board]`, and find each node's best.

    Also the *contenders*: bits of the columns within `margin` of the best, less any that merely
    repeat the outcome of one earlier in centre-first order. `rows` is scratch, one a scenario.
    """
    strata, scenarios = len(next_discs), len(rows)
    row_length = values.shape[1] if len(values) > 1 else 0  # a single row serves every disc
    for node in range(branches):
        owner = owners[node]
        if not element(wanted, owner):
            continue
        for stratum in range(strata):
            rows[stratum] = (int64(next_discs[stratum, node]) - 1) * row_length
        for scenario in range(strata, scenarios):
            rows[scenario] = rows[scenario - strata]
        columns = element(wanted, owner) & played[node]
        others = int64(columns)
        if columns and values.size:
            others &= _add_unforked(
                node, first, forked, points, links, outcomes - 1, values, rows, scenarios, worth
            )
        while others:
            column, others = first_bit(others), others & others - 1
            outcome, stride = int64(first[node, column]), int64(forked[node, column])
            worth[node, column] = _sum(
                points, links, outcome, stride, values, rows, scenarios, death_value
            )
        close = _rank(node, columns, scenarios, margin, worth, best, owner)
        if close & close - 1:
            close = without_repeats(first, forked, points, links, node, close)
        set_element(contenders, owner, np.uint8(close))


@program(returns=np.int64)
def _add_unforked(
    node: Any,
    first: Any,
    forked: Any,
    points: Any,
    links: Any,
    last: Any,
    values: Any,
    rows: Any,
    scenarios: Any,
    worth: Any,
) -> Any:
    """`_sum` for all columns at once, as if each had one live board. Says which do not."""
    moves = [node * SIZE + column for column in range(SIZE)]
    outcomes = [np.minimum(load(first, move).astype(np.int64), last) for move in moves]
    boards = [load(links, outcome).astype(np.int64) for outcome in outcomes]
    scored = [load(points, outcome) for outcome in outcomes]

    def add(scenario: Any, *totals: Any) -> list[Any]:
        row = load(rows, scenario).astype(np.int64)
        after = [load(values, row + np.maximum(board, 0)).astype(np.float64) for board in boards]
        return [scenario + 1, *(t + (p + a) for t, p, a in zip(totals, scored, after, strict=True))]

    start = np.int64(0), *[np.float64(0)] * SIZE
    _, *totals = while_loop(lambda scenario, *_: scenario < scenarios, add, *start)
    others = np.int64(0)
    for column, (move, board, total) in enumerate(zip(moves, boards, totals, strict=True)):
        store(worth, move, total)
        others = others | (load(forked, move).astype(np.int64) | board >> 63 & 1) << column
    return others


@program(returns=np.float64)
def _sum(
    points: Any, links: Any, first: Any, stride: Any, values: Any, rows: Any, count: Any, death: Any
) -> Any:
    """A move's outcomes, added in the order of its scenarios: the last bit can decide a game."""

    def add(scenario: Any, outcome: Any, total: Any) -> list[Any]:
        link = load(links, outcome).astype(np.int64)

        def alive(_: Any) -> list[Any]:
            return [load(values, load(rows, scenario).astype(np.int64) + link).astype(np.float64)]

        [after] = when(link != GAME_OVER, alive, death)
        return [scenario + 1, outcome + stride, total + (load(points, outcome) + after)]

    start = np.int64(0), first, np.float64(0)
    return while_loop(lambda scenario, *_: scenario < count, add, *start)[2]


@program(returns=np.int64)
def _rank(
    node: Any, columns: Any, scenarios: Any, margin: Any, worth: Any, best: Any, owner: Any
) -> Any:
    """Turn a node's sums into means, and give the columns within `margin` of the best."""
    eight = np.array([*range(SIZE), SIZE - 1])  # a whole vector, with the last column twice
    sums = np.concatenate([load(worth, node * SIZE + int(column), 1) for column in eight])
    played = (1 << eight) & columns.astype(np.int64) != 0
    means = np.where(played, sums / scenarios.astype(np.float64), -np.inf)
    highest = highest_of(means)
    store(worth, node * SIZE, means[range(SIZE)])
    store(best, owner, highest[[0]])
    return bitmask(means >= highest - margin) & columns.astype(np.int64)


def highest_of(values: Lanes) -> Lanes:
    """Return the highest of eight `values`, in every lane."""
    for distance in (4, 2, 1):
        values = np.maximum(values, values[np.arange(8) ^ distance])
    return values


@helper
def without_repeats(
    first: np.ndarray,
    forked: np.ndarray,
    points: np.ndarray,
    links: np.ndarray,
    node: int,
    columns: int,
) -> int:
    """Drop from a node's `columns` any with the same one outcome as a more central one."""
    for rank in range(1, SIZE):
        later = _CENTRE_FIRST[rank]
        if columns >> later & 1 and not forked[node, later]:
            for index in range(rank):
                earlier = _CENTRE_FIRST[index]
                if columns >> earlier & 1 and not forked[node, earlier]:
                    a, b = first[node, earlier], first[node, later]
                    if links[a] == links[b] and points[a] == points[b]:
                        columns &= ~(1 << later)
    return columns
