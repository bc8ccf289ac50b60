"""The kernels that join the levels of a search tree."""

from typing import Any

import numpy as np

from drop7.board import PLANES, SPARE_BYTE
from drop7.compiling import kernel
from drop7.expansion import GAME_OVER, Expansion
from drop7.rules import SIZE
from policies.policy import CENTRE_FIRST

_NO_CHILD = -1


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
            children[count, 0] |= np.uint64(disc + 1 << SPARE_BYTE)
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
    nodes, strata = len(wanted), len(next_discs)
    worth, best = np.empty((nodes, SIZE)), np.empty(nodes)
    contenders, discs = np.empty(nodes, np.uint8), np.empty(scenarios, np.uint64)
    for node in range(nodes):
        for stratum in range(strata):
            discs[stratum] = next_discs[stratum, node] - 1
        for scenario in range(strata, scenarios):
            discs[scenario] = discs[scenario - strata]
        columns, highest = wanted[node] & moves.columns[node], -np.inf
        for column in range(SIZE):
            total = -np.inf
            if columns >> column & 1:
                outcome, stride = np.uint64(moves.first[node, column]), moves.forked[node, column]
                total = 0.0
                for scenario in range(scenarios):  # in order: the last bit can decide a game
                    link = moves.links[outcome]
                    after = death_value
                    if link != GAME_OVER:
                        after = values[discs[scenario], np.uint32(link)]
                    total += moves.points[outcome] + after
                    outcome += np.uint64(stride)
                total /= scenarios
            worth[node, column], highest = total, max(highest, total)
        close = 0
        for column in range(SIZE):
            close |= np.int64(worth[node, column] >= highest - margin) << column
        if close & close - 1:
            close = _without_repeats(moves, node, close & columns)
        best[node], contenders[node] = highest, close
    return worth, best, contenders


@kernel
def _without_repeats(moves: Expansion, node: int, columns: int) -> int:
    for rank in range(1, SIZE):
        later = CENTRE_FIRST[rank]
        if columns >> later & 1 and not moves.forked[node, later]:
            for index in range(rank):
                earlier = CENTRE_FIRST[index]
                if columns >> earlier & 1 and not moves.forked[node, earlier]:
                    a, b = moves.first[node, earlier], moves.first[node, later]
                    if moves.links[a] == moves.links[b] and moves.points[a] == moves.points[b]:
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
