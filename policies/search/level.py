"""The levels of a search tree, in memory that is kept from one decision to the next.

A small search would otherwise spend more time making arrays than filling them.
"""

import numpy as np

from drop7.board import PLANES
from drop7.expansion import empty_expansion
from drop7.rules import SIZE
from policies.keys import NODE_LANES
from policies.search.backup import back_up, pass_down
from policies.search.branching import branch


class Level:
    """One level of a search tree: the canonical positions that have `depth` drops to go.

    They are its *nodes*, indexed [next disc - 1, board]. Only nodes with `wanted` columns are
    played or valued; the others keep what they had. The nodes played last are the *branches*. Every
    array has spare room at its end.

    Args:
        depth: Drops to go. The levels below are made too.
        strata: Samples of the next disc at each node.
        scenarios: Outcomes of a move that reveals a disc.
        blocks: How many independent blocks those outcomes form.
        level_bonus: Points for a rise.
    """

    size: int  # boards
    count: int  # no more nodes than this are wanted
    boards: np.ndarray  # uint64[board, 4]
    wanted: np.ndarray  # uint8: bits of columns
    best: np.ndarray  # float64
    contenders: np.ndarray  # uint8: bits of columns
    worth: np.ndarray  # float64[branch, column]

    def __init__(
        self, depth: int, strata: int, scenarios: int, blocks: int, level_bonus: int
    ) -> None:
        self.depth, self._strata, self._scenarios = depth, strata, scenarios
        self._settings, self._room = (depth, scenarios, blocks, level_bonus), -1
        if depth:  # level 0 only holds the leaves' boards
            self.below: Level = Level(depth - 1, strata, scenarios, blocks, level_bonus)

    def hold(self, boards: np.ndarray, discs: int) -> None:
        """Make room for nodes on these `boards`, with this many `discs` each: 1 for roots, or 7."""
        self.boards, self.best = boards, np.empty((discs, len(boards)))
        self.wanted, self.contenders = np.zeros((2, discs, len(boards)), np.uint8)

    def branch(self, start: int, most: int) -> int:
        """Play wanted nodes, and mark all that they reach as wanted on the level below.

        Args:
            start: The board to start from.
            most: How many nodes to play at most.

        Returns:
            The board to go on from.
        """
        if self.count > self._room and most > self._room:
            self._make_room(min(self.count + self.count // 4, most))
        below = self.below
        stop, self._branches, self._outcomes, below.size, below.count = branch(
            self.boards, self.wanted, self.size, start, most, *self._fixed
        )
        return stop

    def _make_room(self, room: int) -> None:
        *moves, reached = empty_expansion(room, self._scenarios)
        self.below.hold(reached, SIZE if self.depth > 1 else 0)
        self._room, self.worth = room, np.empty((room, SIZE))
        self._tree = np.empty(room, np.int64), np.empty((self._strata, room), np.uint8), *moves
        self._rows = np.empty(self._scenarios, np.uint64)
        scratch = np.empty((room, PLANES), np.uint64), np.empty(room + NODE_LANES, np.uint32)
        self._fixed = *self._settings, *scratch, *self._tree, reached, self.below.wanted

    def want_contenders_below(self) -> None:
        """Mark as wanted only the contenders of the nodes that the wanted moves reach."""
        below = self.below
        marks = self.wanted, below.wanted, below.contenders, below.size
        below.count = pass_down(*self._tree, self._branches, self._scenarios, *marks)

    def back_up(self, values: np.ndarray, death_value: float, margin: float) -> None:
        """Value the wanted branches.

        Args:
            values: [next disc - 1, board below].
            death_value: What a finished game is worth.
            margin: Columns within this many points of the best stay contenders.
        """
        sizes = self._branches, self._outcomes, self._rows
        results = self.wanted, self.worth, self.best, self.contenders
        back_up(*self._tree, *sizes, values, death_value, margin, *results)
