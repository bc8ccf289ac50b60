"""Monte Carlo tree search, with an object for each node and a recursion for each iteration."""

from dataclasses import dataclass, field
from math import log, sqrt

from tests.reference.engine import canonical, centre_first, legal_columns, play
from tests.reference.search import turn
from tests.reference.streams import GAME_DISC_TAG, GAME_REVEAL_TAG, draw, draws, mix32, panel_key

ROOT_TAG = 0x4D435453


@dataclass
class Chance:
    visits: int = 0
    mean: float = 0.0
    outcomes: list = field(default_factory=list)  # (points, Node)


@dataclass
class Node:
    position: tuple | None  # None: the game is over
    key: int
    visits: int = 0
    columns: dict = field(default_factory=dict)


def imagine(position, column, key, scenario, strata, move):
    """(points, the next position or None)."""
    made = play(*position, column, draws(key, GAME_REVEAL_TAG, 64 * move + 1, scenario, strata))
    disc = draw(key, GAME_DISC_TAG, move + 1, scenario, strata)
    return made.points, None if made.over else (made.board, disc, made.countdown)


@dataclass(frozen=True)
class Mcts:
    iterations: int
    horizon: int
    strata: int
    leaf: object  # (board, disc, countdown) -> points
    death: float
    playout: object = None  # (board, disc, countdown) -> column
    playouts: int = 1
    exploration: float = 1.4

    def decide(self, board, disc, countdown):
        """({column: its chance node}, the column played), both on the real board."""
        position = canonical(board), disc, countdown
        root = Node(position, panel_key(*position, ROOT_TAG))
        for _ in range(self.iterations):
            self.iterate(root, 0)
        best = max(root.columns, key=lambda c: (root.columns[c].visits, root.columns[c].mean))
        return {turn(board, c): chance for c, chance in root.columns.items()}, turn(board, best)

    def iterate(self, node, depth):
        if node.position is None or depth == self.horizon or (depth and not node.visits):
            node.visits += 1
            returns = [self.simulate(node, depth, each) for each in range(self.playouts)]
            return sum(returns) / self.playouts
        column = self.select(node)
        chance = node.columns.setdefault(column, Chance())
        scenario = chance.visits % self.strata
        if scenario == len(chance.outcomes):
            points, after = imagine(node.position, column, node.key, scenario, self.strata, 0)
            key = mix32(node.key + (scenario + 1) * 0x9E3779B9)
            chance.outcomes.append((points, Node(after, key)))
        points, child = chance.outcomes[scenario]
        value = points + self.iterate(child, depth + 1)
        node.visits += 1
        chance.visits += 1
        chance.mean += (value - chance.mean) / chance.visits
        return value

    def select(self, node):
        for column in centre_first(legal_columns(node.position[0])):
            if column not in node.columns:
                return column
        low = min(chance.mean for chance in node.columns.values())
        high = max(chance.mean for chance in node.columns.values())

        def uct(column):
            chance = node.columns[column]
            value = (chance.mean - low) / (high - low) if high > low else 0
            return value + self.exploration * round(sqrt(log(node.visits)), 6) / sqrt(chance.visits)

        return max(node.columns, key=uct)

    def simulate(self, node, depth, scenario):
        position, total, move = node.position, 0, 1
        while self.playout and position and depth + move <= self.horizon:
            column = self.playout(*position)
            points, position = imagine(position, column, node.key, scenario, self.playouts, move)
            total, move = total + points, move + 1
        return total + (self.leaf(*position) if position else self.death)
