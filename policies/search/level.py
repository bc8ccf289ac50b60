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
    """Canonical positions with `depth` drops to go: the *nodes*, by [next disc - 1, board].

    Only nodes with `wanted` columns are played or valued; the others keep what they had. The nodes
    played last are the *branches*. Every array has spare room at its end.
    """

    size: int  # boards
    count: int  # no more nodes than this are wanted
    boards: np.ndarray  # uint64[board, 4]
    wanted: np.ndarray  # uint8: bits of columns
    best: np.ndarray  # float64
    contenders: np.ndarray  # uint8: bits of columns
    worth: np.ndarray  # float64[branch, column]

    def __init__(self, depth: int, strata: int, scenarios: int, level_bonus: int) -> None:
        self.depth, self._strata, self._scenarios = depth, strata, scenarios
        self._settings, self._room = (depth, scenarios, level_bonus), -1
        if depth:  # level 0 only holds the leaves' boards
            self.below: Level = Level(depth - 1, strata, scenarios, level_bonus)

    def hold(self, boards: np.ndarray, discs: int) -> None:
        """Make room for nodes on these boards. Roots bring their own disc, and need one row."""
        self.boards, self.best = boards, np.empty((discs, len(boards)))
        self.wanted, self.contenders = np.zeros((2, discs, len(boards)), np.uint8)

    def branch(self, start: int, most: int) -> int:
        """Play up to `most` wanted nodes, from board `start` on, and want all that they reach.

        Gives the board to go on from.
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
        """Of the nodes that the wanted moves reach, and nothing else there."""
        below = self.below
        marks = self.wanted, below.wanted, below.contenders, below.size
        below.count = pass_down(*self._tree, self._branches, self._scenarios, *marks)

    def back_up(self, values: np.ndarray, death_value: float, margin: float) -> None:
        """Value the wanted branches, from values[next disc - 1, board below]."""
        sizes = self._branches, self._outcomes, self._rows
        results = self.wanted, self.worth, self.best, self.contenders
        back_up(*self._tree, *sizes, values, death_value, margin, *results)
