"""Selection and backup, on a forest `nodes[tree, node]` whose roots are the nodes 0.

A node is a position. Its columns are its chance nodes, and their figures are kept inside it. A
chance node's outcomes form a ring, which is walked in turn so that all are visited equally often.
"""

from typing import Any

import numpy as np

from drop7.board import PLANES
from drop7.compiling import helper, lean_kernel
from drop7.rules import SIZE
from drop7.streams import MOVE_FACTOR, mix32
from drop7.tracing import program
from policies.policy import CENTRE_FIRST

NODE = np.dtype(
    [
        ("means", np.float64, SIZE),  # of the returns through each column, its own points included
        ("tries", np.int32, SIZE),  # each column's visits
        ("latest", np.int32, SIZE),  # the outcome that each column reached last
        ("visits", np.int32),
        ("sibling", np.int32),  # the next outcome in its ring
        ("parent", np.int32),
        ("scenario", np.int32),
        ("depth", np.int32),  # moves from the root
        ("key", np.uint32),  # of the draws below it
        ("column", np.uint8),  # that led to it
        ("legal", np.uint8),  # bits of columns; none if the game is over
        ("points", np.float64),  # of the move that led to it
        ("simulated", np.float64),  # its value as a new leaf
        ("position", np.uint64, PLANES),
    ],
    align=True,
)
_CENTRE_FIRST = np.array(CENTRE_FIRST)


def exploration_table(exploration: float, iterations: int) -> np.ndarray:
    """Tabulate `exploration * sqrt(log(visits))` for visits up to `iterations`.

    It is rounded, so that no maths library can change a game.
    """
    visits = np.maximum(np.arange(iterations + 1), 1)
    return exploration * np.sqrt(np.log(visits)).round(6)


@program(returns=np.uint32)
def _key_below(key: Any, scenario: Any) -> Any:
    """Derive an outcome's key. It ignores the column, so all columns meet the same futures."""
    return mix32(key + (scenario + 1).astype(np.uint32) * MOVE_FACTOR)


@helper
def _span(node: Any) -> tuple[float, float]:
    """The lowest mean among the tried columns, and the factor that takes the highest to 1."""
    low, high = np.inf, -np.inf
    for column in range(SIZE):
        if node["tries"][column]:
            low, high = min(low, node["means"][column]), max(high, node["means"][column])
    return low, 1 / (high - low) if high > low else 0.0


@helper
def _score(node: Any, column: int, low: float, scale: float, table: np.ndarray) -> float:
    doubt = table[node["visits"]] / np.sqrt(np.float64(node["tries"][column]))
    return (node["means"][column] - low) * scale + doubt


@lean_kernel
def fill_scores(tree: np.ndarray, table: np.ndarray, scores: np.ndarray) -> None:
    """Fill `scores[node, column]` with the UCT scores of a `tree`'s tried columns, by `table`."""
    for index in range(len(tree)):
        low, scale = _span(tree[index])
        for column in range(SIZE):
            if tree[index]["tries"][column]:
                scores[index, column] = _score(tree[index], column, low, scale, table)


@helper
def _pick(node: Any, table: np.ndarray) -> int:
    for rank in range(SIZE):
        column = _CENTRE_FIRST[rank]
        if node["legal"] >> column & 1 and not node["tries"][column]:
            return column
    low, scale = _span(node)
    picked, best = -1, 0.0
    for rank in range(SIZE):
        column = _CENTRE_FIRST[rank]
        if node["tries"][column]:
            score = _score(node, column, low, scale, table)
            if picked < 0 or score > best:
                picked, best = column, score
    return picked


@helper
def _add_outcome(tree: np.ndarray, parent: int, column: int, index: int) -> None:
    above, node = tree[parent], tree[index]
    node["parent"], node["column"], node["depth"] = parent, column, above["depth"] + 1
    node["scenario"], node["sibling"], node["visits"] = above["tries"][column], index, 0
    node["key"] = _key_below(above["key"], node["scenario"])
    for each in range(SIZE):
        node["tries"][each], node["means"][each] = 0, 0.0
    if node["scenario"]:
        before = tree[above["latest"][column]]
        node["sibling"], before["sibling"] = before["sibling"], index
    above["latest"][column] = index


@helper
def _descend(tree: np.ndarray, size: int, horizon: int, strata: int, table: np.ndarray) -> int:
    """The node at which an iteration ends: `size` if it is a new one."""
    index = 0
    while tree[index]["legal"] and tree[index]["depth"] < horizon:
        node = tree[index]
        column = _pick(node, table)
        if node["tries"][column] < strata:
            _add_outcome(tree, index, column, size)
            return size
        index = tree[node["latest"][column]]["sibling"]
        node["latest"][column] = index
    return index


@helper
def _back_up(tree: np.ndarray, index: int) -> None:
    value = tree[index]["simulated"]
    tree[index]["visits"] += 1
    while index:
        node = tree[index]
        index, column, value = node["parent"], node["column"], value + node["points"]
        above = tree[index]
        above["visits"] += 1
        above["tries"][column] += 1
        above["means"][column] += (value - above["means"][column]) / above["tries"][column]


@lean_kernel
def select(
    nodes: np.ndarray,
    sizes: np.ndarray,
    leaves: np.ndarray,
    iterations: int,
    horizon: int,
    strata: int,
    table: np.ndarray,
    positions: np.ndarray,
    moves: np.ndarray,
) -> int:
    """Iterate in each tree until it has had `iterations` or has a new leaf. Counts the new leaves.

    The moves that lead to them are played from `positions`, and are listed in the rows of `moves`:
    tree, column, key, scenario, and the leaf's key and depth.
    """
    count = 0
    for row in range(len(nodes)):
        tree = nodes[row]
        while tree[0]["visits"] < iterations:
            leaves[row] = _descend(tree, sizes[row], horizon, strata, table)
            if leaves[row] < sizes[row]:  # at the horizon or the game's end: its value is known
                _back_up(tree, leaves[row])
                continue
            leaf = tree[leaves[row]]
            above = tree[leaf["parent"]]
            for word in range(PLANES):
                positions[count, word] = above["position"][word]
            moves[0, count], moves[1, count] = row, leaf["column"]
            moves[2, count], moves[3, count] = above["key"], leaf["scenario"]
            moves[4, count], moves[5, count] = leaf["key"], leaf["depth"]
            count += 1
            break
    return count


@lean_kernel
def back_up_leaves(
    nodes: np.ndarray,
    sizes: np.ndarray,
    rows: np.ndarray,
    positions: np.ndarray,
    legal: np.ndarray,
    points: np.ndarray,
    values: np.ndarray,
) -> None:
    """Complete the new leaves of the trees in `rows`, and end their iterations."""
    for move in range(len(rows)):
        row = rows[move]
        leaf = nodes[row, sizes[row]]
        for word in range(PLANES):
            leaf["position"][word] = positions[move, word]
        leaf["legal"], leaf["points"], leaf["simulated"] = legal[move], points[move], values[move]
        _back_up(nodes[row], sizes[row])
        sizes[row] += 1
