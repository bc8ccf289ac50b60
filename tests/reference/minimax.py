"""Minimax and expectiminimax, by plain recursion and with no pruning."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.reference.engine import canonical, legal_columns, play
from tests.reference.leaf import leaf as fair_leaf
from tests.reference.leaf import total
from tests.reference.search import DEATH, best_column, turn
from tests.reference.streams import SEARCH_DISC_TAG, SEARCH_REVEAL_TAG, draw, draws, node_key


@dataclass(frozen=True)
class Minimax:
    adversary: str
    depth: int
    strata: int
    leaf: Callable = fair_leaf  # (board, disc, countdown) -> points
    work: Counter = field(default_factory=Counter)

    def decide(self, board, disc, countdown):
        """({legal column: root value}, the column played), both on the real board."""
        turned = self.columns(canonical(board), disc, countdown, self.depth, 0)
        values = {turn(board, column): value for column, value in turned.items()}
        return values, best_column(board, values)

    def columns(self, board, disc, countdown, depth, points):
        self.work["nodes"] += 1
        key, values = node_key(board, disc, countdown, depth), {}
        for column in legal_columns(board):
            moves = [
                play(
                    board, disc, countdown, column, draws(key, SEARCH_REVEAL_TAG, 1, i, self.strata)
                )
                for i in range(self.strata)
            ]
            different = moves if moves[0].reveals else moves[:1]
            self.work["moves"] += len(different)
            if self.adversary == "scenario":
                values[column] = min(
                    self.after(move, draw(key, SEARCH_DISC_TAG, 1, i, self.strata), depth, points)
                    for i, move in enumerate(moves)
                )
            else:
                worst = [
                    min(self.after(move, next_disc, depth, points) for next_disc in range(1, 8))
                    for move in different
                ]
                values[column] = total(worst) / len(worst)
        return values

    def after(self, move, disc, depth, points):
        position, points = (canonical(move.board), disc, move.countdown), points + move.points
        if move.over:
            return points + DEATH
        if depth == 1:
            return points + self.leaf(*position)
        return max(self.columns(*position, depth - 1, points).values())
