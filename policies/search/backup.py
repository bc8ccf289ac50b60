"""The kernels that join the levels of a search tree."""

from typing import Any

import numpy as np
from numba import int64, uint64

from drop7.bits import first_bit
from drop7.board import PLANES, SPARE_BYTE
from drop7.compiling import helper, kernel
from drop7.expansion import GAME_OVER, Expansion
from drop7.lanes import bitmask, load, store, when, while_loop
from drop7.rules import SIZE
from drop7.tracing import program
from policies.policy import CENTRE_FIRST

_NO_CHILD = -1
_CENTRE_FIRST = np.array(CENTRE_FIRST)


@kernel
def list_children(moves: Expansion, next_discs: np.ndarray, scenarios: int) -> Any:
    """The distinct positions that can follow, and their rows by [next disc - 1, board]."""
    strata = len(next_discs)
    needed = np.zeros(len(moves.boards) + 1, np.uint8)  # bits of discs; GAME_OVER hits the spare
    for node in range(len(moves.columns)):
        every_disc = 0
        for stratum in range(strata):
            every_disc |= 1 << next_discs[stratum, node] - 1
        for column in range(SIZE):
            if not moves.columns[node] >> column & 1:
                continue
            first = moves.first[node, column]
            if not moves.forked[node, column]:
                needed[moves.links[first]] |= every_disc
                continue
            for scenario in range(scenarios):
                disc = next_discs[scenario % strata, node]
                needed[moves.links[first + scenario]] |= 1 << disc - 1
    rows = np.empty((SIZE, len(moves.boards)), np.int32)
    children = np.empty((SIZE * len(moves.boards) + 1, PLANES), np.uint64)
    count = 0
    for board in range(len(moves.boards)):
        for disc in range(SIZE):
            for word in range(PLANES):
                children[count, word] = moves.boards[board, word]
            children[count, 0] |= uint64(disc + 1 << SPARE_BYTE)
            is_needed = needed[board] >> disc & 1
            rows[disc, board] = count if is_needed else _NO_CHILD
            count += is_needed
    return children[:count], rows


@kernel
def back_up(
    moves: Expansion,
    wanted: np.ndarray,
    next_discs: np.ndarray,
    scenarios: int,
    values: np.ndarray,
    death_value: float,
    margin: float,
) -> Any:
    """From values[next disc - 1, board]: each wanted column's value (or -inf), and the best.

    Also the *contenders*: bits of the columns within `margin` of the best, less any that merely
    repeat the outcome of one earlier in centre-first order.
    """
    played, first, forked, points, links, _ = moves
    nodes, strata, flat = len(wanted), len(next_discs), values.reshape(-1)
    worth, best = np.empty((nodes, SIZE)), np.empty(nodes)
    contenders, rows = np.empty(nodes, np.uint8), np.empty(scenarios, np.uint64)
    for node in range(nodes):
        for stratum in range(strata):
            rows[stratum] = (int64(next_discs[stratum, node]) - 1) * values.shape[1]
        for scenario in range(strata, scenarios):
            rows[scenario] = rows[scenario - strata]
        columns = wanted[node] & played[node]
        others = int64(columns)
        if columns and len(flat):
            last = len(links) - 1
            others &= _add_unforked(
                node, first, forked, points, links, last, flat, rows, scenarios, worth
            )
        while others:
            column, others = first_bit(others), others & others - 1
            outcome, stride = int64(first[node, column]), int64(forked[node, column])
            worth[node, column] = _sum(
                points, links, outcome, stride, flat, rows, scenarios, death_value
            )
        close = _rank(node, columns, scenarios, margin, worth, best)
        if close & close - 1:
            close = _without_repeats(first, forked, points, links, node, close)
        contenders[node] = close
    return worth, best, contenders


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
def _rank(node: Any, columns: Any, scenarios: Any, margin: Any, worth: Any, best: Any) -> Any:
    """Turn a node's sums into means, and give the columns within `margin` of the best."""
    eight = np.array([*range(SIZE), SIZE - 1])  # a whole vector, with the last column twice
    sums = np.concatenate([load(worth, node * SIZE + int(column), 1) for column in eight])
    played = (1 << eight) & columns.astype(np.int64) != 0
    means = highest = np.where(played, sums / scenarios.astype(np.float64), -np.inf)
    for distance in (4, 2, 1):
        highest = np.maximum(highest, highest[np.arange(8) ^ distance])
    store(worth, node * SIZE, means[range(SIZE)])
    store(best, node, highest[[0]])
    return bitmask(means >= highest - margin) & columns.astype(np.int64)


@helper
def _without_repeats(
    first: np.ndarray,
    forked: np.ndarray,
    points: np.ndarray,
    links: np.ndarray,
    node: int,
    columns: int,
) -> int:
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


@kernel
def reached_contenders(
    moves: Expansion,
    wanted: np.ndarray,
    next_discs: np.ndarray,
    scenarios: int,
    rows: np.ndarray,
    contenders: np.ndarray,
) -> Any:
    """The children's contenders where a wanted column leads to them, and 0 elsewhere."""
    reached = np.zeros_like(contenders)
    for node in range(len(wanted)):
        columns = wanted[node] & moves.columns[node]
        for column in range(SIZE if columns else 0):
            for scenario in range(scenarios if columns >> column & 1 else 0):
                link = moves.links[
                    moves.first[node, column] + scenario * moves.forked[node, column]
                ]
                if link != GAME_OVER:
                    child = rows[next_discs[scenario % len(next_discs), node] - 1, link]
                    reached[child] = contenders[child]
    return reached
