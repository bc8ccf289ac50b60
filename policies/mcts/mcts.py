"""Monte Carlo tree search: a tree for each position, with the new leaves of all in one batch."""

from collections.abc import Iterator

import numpy as np

from drop7.board import PLANES
from drop7.engine import step
from drop7.errors import check_whole
from drop7.merging import made_canonical
from drop7.position import Position
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from policies.keys import panel_keys
from policies.mcts.playouts import Playouts, imagined_draws
from policies.mcts.settings import MctsSettings
from policies.mcts.tree import Tree, read_tree
from policies.mcts.uct import NODE, back_up_leaves, exploration_table, select
from policies.policy import CENTRE_FIRST, Decision, Policy
from policies.rollout.switching import first_best

_NODES_AT_ONCE, _PLAYOUTS_AT_ONCE = 1 << 19, 1 << 17
_ROOT_TAG = 0x4D435453


class _Forest:
    """Trees on canonical roots. `leaves` has the node at which each one's last iteration ended."""

    def __init__(self, positions: Positions, nodes: np.ndarray, salt: int) -> None:
        turned, self.mirrored = made_canonical(positions.packed)
        self.nodes, self.roots = nodes, nodes[:, 0]
        self.roots[:] = 0
        self.roots["position"], self.roots["legal"] = turned, Positions(turned).legal_bits
        self.roots["key"] = panel_keys(turned, _ROOT_TAG ^ salt)
        self.sizes, self.leaves = np.ones(len(nodes), np.int64), np.zeros(len(nodes), np.int64)


class Mcts(Policy):
    counters = ("nodes",)  # positions added to the tree

    def __init__(self, rules: Rules, settings: MctsSettings) -> None:
        self._rules, self._settings, self._playouts = rules, settings, Playouts(rules, settings)
        self._table = exploration_table(settings.exploration, settings.iterations)
        self._nodes = np.empty((0, settings.iterations + 1), NODE)  # kept between decisions
        trees = _NODES_AT_ONCE // settings.iterations, _PLAYOUTS_AT_ONCE // settings.playouts
        self._at_once = max(1, min(trees))

    def choose(self, positions: Positions) -> np.ndarray:
        return self.decide(positions).columns

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        """Plays the most visited column; of several, the one with the best mean."""
        total = len(positions)
        roots, mirrored = np.empty(total, NODE), np.empty(total, bool)
        added = np.empty(total, np.int64)
        if len(self._nodes) < min(total, self._at_once):
            self._nodes = np.empty((min(total, self._at_once), self._nodes.shape[1]), NODE)
        for start in range(0, total, self._at_once):
            part = slice(start, min(total, start + self._at_once))
            forest = _Forest(positions[part], self._nodes[: part.stop - start], self._settings.salt)
            self._grow(forest, self._settings.iterations)
            roots[part], mirrored[part], added[part] = (
                forest.roots,
                forest.mirrored,
                forest.sizes - 1,
            )

        visits, values = (
            np.where(roots["tries"], roots[name], np.nan) for name in ("tries", "means")
        )
        most = roots["tries"] == roots["tries"].max(axis=1, keepdims=True)
        best = first_best(np.where(most, values, np.nan), np.tile(CENTRE_FIRST, (total, 1)))
        explained = {"values": values, "visits": visits} if reasons else {}
        return Decision(
            np.where(mirrored, SIZE - 1 - best, best).astype(np.int8),
            {"nodes": added},
            {name: np.where(mirrored[:, None], by[:, ::-1], by) for name, by in explained.items()},
        )

    def tree(self, position: Position, iterations: int | None = None) -> Tree:
        """The tree behind this position's decision, or as it stood after fewer iterations."""
        most = self._settings.iterations
        iterations = most if iterations is None else iterations
        check_whole("iterations", iterations, 0, most)
        return self._tree_after(self._lone_forest(position), iterations)

    def growth(self, position: Position) -> Iterator[Tree]:
        """The tree after each iteration in turn, from one search."""
        forest = self._lone_forest(position)
        return (self._tree_after(forest, done + 1) for done in range(self._settings.iterations))

    def _lone_forest(self, position: Position) -> _Forest:
        nodes = np.empty((1, self._settings.iterations + 1), NODE)
        return _Forest(Positions.of([position]), nodes, self._settings.salt)

    def _tree_after(self, forest: _Forest, iterations: int) -> Tree:
        self._grow(forest, iterations)
        nodes = forest.nodes[0, : forest.sizes[0]]
        return read_tree(nodes, forest.leaves[0], self._table, forest.mirrored[0])

    def _grow(self, forest: _Forest, iterations: int) -> None:
        """Until every tree has had this many iterations in all."""
        nodes, sizes = forest.nodes, forest.sizes
        horizon, strata = self._settings.horizon, self._settings.strata
        starts, moves = (
            np.empty((len(nodes), PLANES), np.uint64),
            np.empty((6, len(nodes)), np.uint32),
        )
        search = nodes, sizes, forest.leaves, iterations, horizon, strata, self._table
        while count := select(*search, starts, moves):
            rows, columns, keys, scenarios, leaf_keys, depths = moves[:, :count]
            draws = imagined_draws(keys, scenarios, strata, 0)
            made = step(Positions(starts[:count]), columns.astype(np.uint8), draws, self._rules)
            leaves = made.positions
            values = self._playouts.values(leaves, made.over, leaf_keys, horizon - depths)
            legal = leaves.legal_bits * ~made.over
            back_up_leaves(nodes, sizes, rows, leaves.packed, legal, made.points, values)
