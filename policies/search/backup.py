"""The kernels that join the levels of a search tree."""

from typing import Any

import numpy as np
from numba import int64, uint64

from drop7.board import PLANES, SPARE_BYTE
from drop7.compiling import helper, kernel
from drop7.expansion import GAME_OVER, Expansion
from drop7.lanes import load, when, while_loop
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
        columns, highest = wanted[node] & played[node], -np.inf
        for column in range(SIZE):
            total = -np.inf
            if columns >> column & 1:
                outcome = int64(first[node, column])
                if forked[node, column] or links[outcome] == GAME_OVER:
                    stride = int64(forked[node, column])
                    total = _sum(points, links, outcome, stride, flat, rows, scenarios, death_value)
                else:
                    total = _sum_unforked(
                        points[outcome], int64(links[outcome]), flat, rows, scenarios
                    )
            worth[node, column] = total = total / scenarios
            highest = total if total > highest else highest
        close = 0
        for column in range(SIZE):
            close |= int64(worth[node, column] >= highest - margin) << column
        if close & close - 1:
            close = _without_repeats(first, forked, points, links, node, close & columns)
        best[node], contenders[node] = highest, close
    return worth, best, contenders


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

    return while_loop(
        lambda scenario, *_: scenario < count, add, np.int64(0), first, np.float64(0)
    )[2]


@program(returns=np.float64)
def _sum_unforked(points: Any, link: Any, values: Any, rows: Any, count: Any) -> Any:
    """The same sum where every scenario has one live board, and only the next disc varies."""

    def add(scenario: Any, total: Any) -> list[Any]:
        after = load(values, load(rows, scenario).astype(np.int64) + link).astype(np.float64)
        return [scenario + 1, total + (points + after)]

    return while_loop(lambda scenario, _: scenario < count, add, np.int64(0), np.float64(0))[1]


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
