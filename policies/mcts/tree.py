"""One search tree as a plain record, for people to read and draw."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from drop7.positions import Positions, pack_cells
from drop7.rules import SIZE
from policies.mcts.uct import fill_scores


@dataclass(frozen=True, eq=False)
class Tree:
    """One search tree. Each array has an element for each node, as seen on the real board.

    Node 0 is the root. Nodes are numbered as they were added, so a number means the same node after
    any number of iterations. Below a "decision" are the columns tried so far, each a "chance" node,
    and below that the outcomes met so far, each a "decision" or the game's "end".

    Attributes:
        parents: int64: the node above; -1 at the root.
        kinds: "decision", "chance" or "end".
        columns: int64: a chance node's column; otherwise -1.
        scenarios: int64: which of its parent's outcomes the node is; -1 if it is no outcome.
        positions: A decision's own position. For other nodes, the one that the disc was dropped in.
        points: float64: what the move that led to an outcome scored; otherwise 0.
        visits: int64: the iterations that passed through the node.
        values: float64: the mean return from here on. A chance node's includes its move.
        scores: float64: a chance node's UCT score in the next iteration; otherwise NaN.
        leaf: The one node at which the latest iteration ended.
    """

    parents: np.ndarray
    kinds: np.ndarray
    columns: np.ndarray
    scenarios: np.ndarray
    positions: Positions
    points: np.ndarray
    visits: np.ndarray
    values: np.ndarray
    scores: np.ndarray
    leaf: int

    def __len__(self) -> int:
        return len(self.parents)


def read_tree(nodes: np.ndarray, leaf: int, table: np.ndarray, mirrored: bool) -> Tree:
    """Convert one tree of `uct` into a `Tree`.

    Args:
        nodes: Its nodes in use.
        leaf: The node at which its latest iteration ended.
        table: The search's `exploration_table`.
        mirrored: Whether its root is the mirror image of the real board.
    """
    outcomes = nodes[1:]
    opens = outcomes["scenario"] == 0  # a chance node comes just before its first outcome
    places = np.concatenate([[0], np.cumsum(1 + opens)])
    chances = places[1:][opens] - 1
    moves = outcomes["parent"][opens], outcomes["column"][opens]
    chance_of = np.zeros((len(nodes), SIZE), np.int64)
    chance_of[moves] = chances

    def merged(of_nodes: ArrayLike, of_chances: ArrayLike) -> np.ndarray:
        column = np.empty(len(places) + len(chances), np.asarray(of_nodes).dtype)
        column[places], column[chances] = of_nodes, of_chances
        return column

    scores = np.full((len(nodes), SIZE), np.nan)
    fill_scores(nodes, table, scores)
    totals = nodes["simulated"] * (nodes["visits"] - nodes["tries"].sum(axis=1))
    totals += (nodes["means"] * nodes["tries"]).sum(axis=1)
    live = nodes["legal"] != 0
    shown = merged(np.where(live, np.arange(len(nodes)), nodes["parent"]), moves[0])
    positions = Positions(nodes["position"][shown])
    chances_above = np.r_[-1, chance_of[outcomes["parent"], outcomes["column"]]]
    means = totals / np.where(nodes["visits"], nodes["visits"], np.nan)
    return Tree(
        parents=merged(chances_above, places[moves[0]]),
        kinds=merged(np.where(live, "decision", "end"), "chance"),
        columns=merged(-1, SIZE - 1 - moves[1] if mirrored else moves[1]),
        scenarios=merged(np.r_[-1, outcomes["scenario"]].astype(np.int64), -1),
        positions=_mirror_images(positions) if mirrored else positions,
        points=merged(nodes["points"], 0),
        visits=merged(nodes["visits"].astype(np.int64), nodes["tries"][moves]),
        values=merged(means, nodes["means"][moves]),
        scores=merged(np.nan, scores[moves]),
        leaf=int(places[leaf]),
    )


def _mirror_images(positions: Positions) -> Positions:
    images = Positions(pack_cells(positions.cells[:, :, ::-1]))
    images.discs[:], images.countdowns[:] = positions.discs, positions.countdowns
    return images
