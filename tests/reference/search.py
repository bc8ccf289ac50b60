"""The fair search: full-width expectimax over stratified scenarios, with no cache."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.reference.engine import LEVEL_BONUS, canonical, centre_first, legal_columns, play
from tests.reference.leaf import leaf as fair_leaf
from tests.reference.leaf import total
from tests.reference.streams import SEARCH_DISC_TAG, SEARCH_REVEAL_TAG, draw, draws, node_key

DEATH = -1_000_000


def turn(board, column):
    """Map a column between the real board and the canonical one, in either direction."""
    return column if canonical(board) == board else 6 - column


def best_column(board, values):
    """The real column of largest value. Ties go centre-first in the canonical frame."""
    order = [turn(board, column) for column in centre_first(legal_columns(canonical(board)))]
    return max(order, key=values.get)  # max keeps the first of equals


@dataclass(frozen=True)
class Search:
    depth: int
    strata: int = 5
    reveal_samples: int = 1
    leaf: Callable = fair_leaf  # (board, disc, countdown) -> points
    level_bonus: int = LEVEL_BONUS

    def choose(self, board, disc, countdown):
        return self.decide(board, disc, countdown)[1]

    def decide(self, board, disc, countdown):
        """({legal column: root value}, the column played), both on the real board."""
        values = {
            column: self.q(canonical(board), disc, countdown, turn(board, column), self.depth)
            for column in legal_columns(board)
        }
        return values, best_column(board, values)

    def v(self, board, disc, countdown, depth):
        if depth == 0:
            return self.leaf(board, disc, countdown)
        return max(self.q(board, disc, countdown, c, depth) for c in legal_columns(board))

    def q(self, board, disc, countdown, column, depth):
        key = node_key(board, disc, countdown, depth)
        scenarios = self.strata * self.reveal_samples
        outcomes = []
        for i in range(scenarios):
            reveals = draws(key, SEARCH_REVEAL_TAG, 1, i, scenarios)
            move = play(board, disc, countdown, column, reveals, self.level_bonus)
            if move.over:
                future = DEATH
            else:
                next_disc = draw(key, SEARCH_DISC_TAG, 1, i % self.strata, self.strata)
                future = self.v(canonical(move.board), next_disc, move.countdown, depth - 1)
            outcomes.append(move.points + future)
        return total(outcomes) / scenarios
