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
from policies.search.ledger import WIDTH, add_up, open_ledger, revise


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
    doubts: np.ndarray  # uint8: bits of columns, for `pruning`
    worth: np.ndarray  # float64[branch, column]

    def __init__(
        self, depth: int, strata: int, scenarios: int, blocks: int, level_bonus: int
    ) -> None:
        self.depth, self._strata, self._scenarios = depth, strata, scenarios
        self._settings, self._room = (depth, scenarios, blocks, level_bonus), -1
        self._known, self._rough = np.empty((0, WIDTH)), np.empty(0, np.uint8)
        if depth:  # level 0 only holds the leaves' boards
            self.below: Level = Level(depth - 1, strata, scenarios, blocks, level_bonus)

    def hold(self, boards: np.ndarray, discs: int) -> None:
        """Make room for nodes on these `boards`, with this many `discs` each: 1 for roots, or 7."""
        self.boards, self.best = boards, np.empty((discs, len(boards)))
        self.wanted, self.contenders, self.doubts = np.zeros((3, discs, len(boards)), np.uint8)
        self._places = np.empty((discs, len(boards)), np.int32)  # of the nodes in the ledger

    def branch(self, start: int, most: int, *, merges: bool = True) -> int:
        """Play wanted nodes, and mark all that they reach as wanted on the level below.

        Args:
            start: The board to start from.
            most: How many nodes to play at most.
            merges: False leaves a board for each outcome, for `add_up`.

        Returns:
            The board to go on from.
        """
        if self.count > self._room and most > self._room:
            self._make_room(min(self.count + self.count // 4, most))
        below = self.below
        stop, self._branches, self._outcomes, below.size, below.count = branch(
            self.boards, self.wanted, self.size, start, most, merges, *self._fixed
        )
        return stop

    def _make_room(self, room: int) -> None:
        *moves, reached = empty_expansion(room, self._scenarios)
        self.below.hold(reached, SIZE if self.depth > 1 else 0)
        self._room, self.worth = room, np.empty((room + 1, SIZE))  # vectors overrun a row
        self._tree = np.empty(room, np.int64), np.empty((self._strata, room), np.uint8), *moves
        self._rows = np.empty(self._scenarios, np.uint64)
        scratch = np.empty((room, PLANES), np.uint64), np.empty(room + NODE_LANES, np.uint32)
        self._fixed = *self._settings, *scratch, *self._tree, reached, self.below.wanted

    def want_below(self, choice: np.ndarray) -> None:
        """Mark as wanted only a `choice` of columns of the nodes that the wanted moves reach."""
        below = self.below
        marks = self.wanted, below.wanted, choice, below.size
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

    def add_up(self, ceilings: np.ndarray, death_value: float) -> None:
        """Value the branches from their unmerged outcomes' `ceilings`, and the `death_value`."""
        add_up(*self._tree[3:], self._branches, self._scenarios, ceilings, death_value, self.worth)

    def clear_ledger(self) -> None:
        """Empty the ledger, and make room in it for the wanted nodes."""
        if self.count > len(self._rough):
            room = self.count + self.count // 4
            self._known, self._rough = np.empty((room, WIDTH)), np.empty(room, np.uint8)
        self._entries = 0
        self._ledger = self._places, self._known, self._rough, self.best, self.doubts

    def enter(self, margin: float, reach: float) -> None:
        """Add the branches to the ledger, all rough. `margin` and `reach` are as in `revise`."""
        owners, _, played, *_ = self._tree
        rest = self._branches, self.worth, self._entries, margin, reach
        open_ledger(owners, played, *rest, *self._ledger)
        self._entries += self._branches

    def revise(self, margin: float, reach: float) -> None:
        """Bring the ledger up to date after `back_up`.

        Args:
            margin: Columns within this many points of the best stay contenders.
            reach: Rough columns up to this much further behind are doubts too, unless they trail an
                estimated column by the margin.
        """
        valued = self._branches, self._scenarios, self.wanted, self.worth, self.below.doubts
        revise(*self._tree, *valued, margin, reach, *self._ledger, self.contenders)
