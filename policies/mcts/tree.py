"""One search tree as a plain record, for people to read and draw."""

from dataclasses import dataclass

import numpy as np

from drop7.positions import Positions, pack_cells
from drop7.rules import SIZE
from policies.mcts.uct import fill_scores


@dataclass(frozen=True, eq=False)
class Tree:
    """An element of each array for each node, with boards and columns as the player sees them.

    Node 0 is the root. Nodes are numbered as they were added, so a number means the same node after
    any number of iterations. Below a "decision" are the columns tried so far, each a "chance" node,
    and below that the outcomes met so far, each a "decision" or the game's "end".
    """

    parents: np.ndarray  # int64; -1 at the root
    kinds: np.ndarray  # str: "decision", "chance" or "end"
    columns: np.ndarray  # int64: a chance node's column; else -1
    scenarios: np.ndarray  # int64: which of its parent's outcomes it is; -1 if it is no outcome
    positions: Positions  # a decision's own; for the others, the one that the disc was dropped in
    points: np.ndarray  # float64: scored by the move that led to an outcome; else 0
    visits: np.ndarray  # int64
    values: np.ndarray  # float64: the mean return from here on; a chance node's includes its move
    scores: np.ndarray  # float64: a chance node's UCT score in the next iteration; else NaN
    leaf: int  # the node at which the latest iteration ended

    def __len__(self) -> int:
        return len(self.parents)


def read_tree(nodes: np.ndarray, leaf: int, table: np.ndarray, mirrored: bool) -> Tree:
    """From the nodes in use of one tree of `uct`, grown from a root that may have been turned."""
    outcomes = nodes[1:]
    opens = outcomes["scenario"] == 0  # a chance node comes just before its first outcome
    places = np.concatenate([[0], np.cumsum(1 + opens)])
    chances = places[1:][opens] - 1
    moves = outcomes["parent"][opens], outcomes["column"][opens]
    chance_of = np.zeros((len(nodes), SIZE), np.int64)
    chance_of[moves] = chances

    def merged(
        of_nodes: np.ndarray | float | str, of_chances: np.ndarray | float | str
    ) -> np.ndarray:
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
    return Tree(
        parents=merged(
            np.r_[-1, chance_of[outcomes["parent"], outcomes["column"]]], places[moves[0]]
        ),
        kinds=merged(np.where(live, "decision", "end"), "chance"),
        columns=merged(-1, SIZE - 1 - moves[1] if mirrored else moves[1]),
        scenarios=merged(np.r_[-1, outcomes["scenario"]].astype(np.int64), -1),
        positions=_mirror_images(positions) if mirrored else positions,
        points=merged(nodes["points"], 0),
        visits=merged(nodes["visits"].astype(np.int64), nodes["tries"][moves]),
        values=merged(
            totals / np.where(nodes["visits"], nodes["visits"], np.nan), nodes["means"][moves]
        ),
        scores=merged(np.nan, scores[moves]),
        leaf=int(places[leaf]),
    )


def _mirror_images(positions: Positions) -> Positions:
    images = Positions(pack_cells(positions.cells[:, :, ::-1]))
    images.discs[:], images.countdowns[:] = positions.discs, positions.countdowns
    return images
