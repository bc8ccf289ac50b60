"""Monte Carlo tree search: a tree for each position, with the new leaves of all in one batch."""

from collections.abc import Iterator

import numpy as np

from drop7.board import PLANES
from drop7.engine import step
from drop7.errors import check_whole
from drop7.merging import to_canonical
from drop7.position import Position
from drop7.positions import Positions
from drop7.rules import Rules
from policies.columns import real_decision
from policies.evaluators.evaluator import Evaluator
from policies.keys import panel_keys
from policies.mcts.playouts import Playouts, imagined_draws
from policies.mcts.tree import Tree, read_tree
from policies.mcts.uct import NODE, back_up_leaves, exploration_table, select
from policies.policy import Decision, Policy, ReasoningPolicy

_NODES_AT_ONCE, _PLAYOUTS_AT_ONCE = 1 << 19, 1 << 17
_ROOT_TAG = 0x4D435453


class _Forest:
    """Trees on canonical roots. `leaves` has the node at which each one's last iteration ended."""

    def __init__(self, positions: Positions, nodes: np.ndarray, salt: int) -> None:
        oriented, self.mirrored = to_canonical(positions.packed)
        self.nodes, self.roots = nodes, nodes[:, 0]
        self.roots[:] = 0
        self.roots["position"], self.roots["legal"] = oriented, Positions(oriented).legal_bits
        self.roots["key"] = panel_keys(oriented, _ROOT_TAG ^ salt)
        self.sizes, self.leaves = np.ones(len(nodes), np.int64), np.zeros(len(nodes), np.int64)


class Mcts(ReasoningPolicy):
    """Grows a search tree by UCT for each position, and plays its most visited column.

    `MctsSettings` checks the arguments, and describes them more fully. The counter `nodes` counts
    the positions added to the tree.

    Args:
        rules: The rules that moves are played under.
        evaluator: Values the position where a simulation stops. None counts points alone.
        iterations: Simulations for each decision.
        exploration: UCT's constant C.
        horizon: Moves from the root, in the tree and the playout together.
        strata: Outcomes of a chance node.
        playout: Plays from a new leaf to the horizon. None values the leaf itself.
        playouts: Playouts from each new leaf.
        death: What a finished game is worth. None takes the evaluator's own death value.
        salt: Another salt imagines other futures.
    """

    counters = ("nodes",)  # positions added to the tree

    def __init__(
        self,
        rules: Rules,
        evaluator: Evaluator | None,
        *,
        iterations: int,
        exploration: float,
        horizon: int,
        strata: int,
        playout: Policy | None = None,
        playouts: int = 1,
        death: float | None = None,
        salt: int = 0,
    ) -> None:
        self._rules, self._playouts = rules, Playouts(rules, evaluator, playout, playouts, death)
        self._iterations, self._limits, self._salt = iterations, (horizon, strata), salt
        self._table = exploration_table(exploration, iterations)
        self._nodes = np.empty((0, iterations + 1), NODE)  # kept between decisions
        self._at_once = max(1, min(_NODES_AT_ONCE // iterations, _PLAYOUTS_AT_ONCE // playouts))

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        """Play the most visited column of each of the `positions`; of several, the best mean.

        With `reasons`, each column has its "values" and "visits".
        """
        total = len(positions)
        roots, mirrored = np.empty(total, NODE), np.empty(total, bool)
        added = np.empty(total, np.int64)
        if len(self._nodes) < min(total, self._at_once):
            self._nodes = np.empty((min(total, self._at_once), self._nodes.shape[1]), NODE)
        for start in range(0, total, self._at_once):
            part = slice(start, min(total, start + self._at_once))
            forest = _Forest(positions[part], self._nodes[: part.stop - start], self._salt)
            self._grow(forest, self._iterations)
            roots[part], mirrored[part] = forest.roots, forest.mirrored
            added[part] = forest.sizes - 1

        tries = roots["tries"]
        visits, values = np.where(tries, tries, np.nan), np.where(tries, roots["means"], np.nan)
        most_visited = np.where(tries == tries.max(axis=1, keepdims=True), values, np.nan)
        explained = {"values": values, "visits": visits} if reasons else {}
        return real_decision(most_visited, mirrored, {"nodes": added}, **explained)

    def tree(self, position: Position, iterations: int | None = None) -> Tree:
        """Return the search tree of a `position` after this many `iterations`: by default, all."""
        iterations = self._iterations if iterations is None else iterations
        check_whole("iterations", iterations, 0, self._iterations)
        return self._tree_after(self._lone_forest(position), iterations)

    def growth(self, position: Position) -> Iterator[Tree]:
        """Yield the search tree of a `position` after each iteration in turn."""
        forest = self._lone_forest(position)
        return (self._tree_after(forest, done + 1) for done in range(self._iterations))

    def _lone_forest(self, position: Position) -> _Forest:
        nodes = np.empty((1, self._iterations + 1), NODE)
        return _Forest(Positions.of([position]), nodes, self._salt)

    def _tree_after(self, forest: _Forest, iterations: int) -> Tree:
        self._grow(forest, iterations)
        nodes = forest.nodes[0, : forest.sizes[0]]
        return read_tree(nodes, forest.leaves[0], self._table, forest.mirrored[0])

    def _grow(self, forest: _Forest, iterations: int) -> None:
        """Search on until every tree has had this many `iterations` in all."""
        nodes, sizes, (horizon, strata) = forest.nodes, forest.sizes, self._limits
        starts = np.empty((len(nodes), PLANES), np.uint64)
        moves = np.empty((6, len(nodes)), np.uint32)
        search = nodes, sizes, forest.leaves, iterations, horizon, strata, self._table
        while count := select(*search, starts, moves):
            rows, columns, keys, scenarios, leaf_keys, depths = moves[:, :count]
            draws = imagined_draws(keys, scenarios, strata, 0)
            parents = Positions(starts[:count])
            transition = step(parents, columns.astype(np.uint8), draws, self._rules)
            leaves, over = transition.positions, transition.over
            values = self._playouts.values(leaves, over, leaf_keys, horizon - depths)
            legal = leaves.legal_bits * ~over
            back_up_leaves(nodes, sizes, rows, leaves.packed, legal, transition.points, values)
