"""The explicit stack of a depth-first search: the root, then a frame for each drop below it.

A frame holds all that follows from one position in one drop:

    PLAYER            takes the best of its columns
      CHANCE          a column: the mean over its reveals, or just one child if they are not chance
        ADVERSARY     takes the worst of its replies
          PLAYER      a reply; OVER if the game has ended

A value counts the points from the root on. They are whole numbers and add up exactly, so no bound
is ever shifted or rounded, and pruning cannot change a last bit.
"""

from typing import Any

import numpy as np

from drop7.board import PLANES, SPARE_BYTE
from drop7.compiling import helper, lean_kernel
from drop7.expansion import GAME_OVER
from drop7.rules import SIZE

PLAYER, CHANCE, ADVERSARY, OVER = range(4)
ENTRY = np.dtype(
    [
        ("estimate", np.float64),  # by the evaluator, with no further drop: it orders the search
        ("value", np.float64),  # so far: the children's best, sum or worst
        ("alpha", np.float64),
        ("beta", np.float64),
        ("parent", np.int32),
        ("first", np.int32),  # of its children, which are consecutive
        ("children", np.int32),
        ("left", np.int32),  # children still to search
        ("kind", np.uint8),
        ("searched", np.bool_),
        ("column", np.uint8),  # of CHANCE
        ("depth", np.uint8),  # of PLAYER, as are the rest: drops to go
        ("points", np.float64),  # since the root
        ("position", np.uint64, PLANES),
    ],
    align=True,
)


def frame_size(strata: int, picks_reveals: bool) -> int:
    """Count the entries of a frame with these `strata`, if the adversary `picks_reveals` or not."""
    return SIZE * (2 + strata if picks_reveals else 1 + strata * (1 + SIZE))


@helper
def _write(entry: Any, kind: int, estimate: float, first: int, children: int) -> None:
    entry["kind"], entry["estimate"], entry["searched"] = kind, estimate, False
    entry["first"], entry["children"], entry["left"] = first, children, children
    entry["value"] = np.inf if kind == ADVERSARY else 0.0


@lean_kernel
def push_frames(
    stacks: np.ndarray,
    tops: np.ndarray,
    trees: np.ndarray,
    moves: Any,
    next_discs: np.ndarray,
    values: np.ndarray,
    death_value: float,
    picks_reveals: bool,
    frame: int,
    worth: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Give the PLAYER on top of each of `trees` its frame or, on the last drop, just its value.

    `moves` is their `Expansion`, and `values[next disc - 1, board]` the evaluator's. Adds to
    `counts[nodes or moves, tree]`, and sets `worth[tree, column]` at a root.
    """
    strata = len(next_discs)
    replies = strata if picks_reveals else SIZE
    for row in range(len(trees)):
        tree = trees[row]
        stack, node = stacks[tree], stacks[tree, tops[tree]]
        deeper, best = node["depth"] > 1, -np.inf
        first = 1 + (np.int64(stack[0]["depth"]) - node["depth"]) * frame
        columns, free = 0, first + SIZE
        counts[0, tree] += 1
        for column in range(SIZE):
            if not moves.columns[row] >> column & 1:
                continue
            forked = moves.forked[row, column]
            counts[1, tree] += strata if forked else 1
            groups, total = strata if forked and not picks_reveals else 1, 0.0
            for group in range(groups):
                worst, below = np.inf, free + groups + group * replies
                for reply in range(replies):
                    scenario = reply if picks_reveals else group
                    disc = next_discs[reply, row] if picks_reveals else reply + 1
                    outcome = moves.first[row, column] + forked * scenario
                    link, points = moves.links[outcome], node["points"] + moves.points[outcome]
                    after = (
                        death_value
                        if link == GAME_OVER
                        else values[min(disc, len(values)) - 1, link]
                    )
                    estimate = points + after
                    worst = min(worst, estimate)
                    if deeper:
                        child = stack[below + reply]
                        _write(child, OVER if link == GAME_OVER else PLAYER, estimate, 0, 0)
                        if link != GAME_OVER:
                            _place(child, moves.boards[link], disc, points, node["depth"] - 1)
                if deeper:
                    _write(stack[free + group], ADVERSARY, worst, below, replies)
                total += worst
            best = max(best, total / groups)
            if not tops[tree]:
                worth[tree, column] = total / groups
            if deeper:
                _write(stack[first + columns], CHANCE, total / groups, free, groups)
                stack[first + columns]["column"] = column
                columns, free = columns + 1, free + groups * (1 + replies)
        node["first"], node["children"], node["left"] = first, columns, columns
        node["value"] = -np.inf if deeper else best


@helper
def _place(entry: Any, board: np.ndarray, disc: int, points: float, depth: int) -> None:
    entry["points"], entry["depth"] = points, depth
    for word in range(PLANES):
        entry["position"][word] = board[word]
    entry["position"][0] |= np.uint64(disc) << np.uint64(SPARE_BYTE)
