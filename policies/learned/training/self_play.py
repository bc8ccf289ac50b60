"""Games for training. Their futures come from a stream of their own, never from a game's seed."""

import numpy as np

from drop7.draws import Draws, stratified_draws
from drop7.engine import Step, step
from drop7.notation import OPENING
from drop7.position import Position
from drop7.positions import Positions
from drop7.rules import DROPS_PER_RISE, SIZE, Rules
from policies.policy import Policy

_OPENINGS = Positions.of(Position(OPENING, disc, DROPS_PER_RISE) for disc in range(1, SIZE + 1))


def openings(games: int, random: np.random.Generator) -> Positions:
    return _OPENINGS[random.integers(SIZE, size=games)]


def fresh_draws(games: int, random: np.random.Generator) -> Draws:
    return _draws(_keys(games, random), 0)


def _keys(games: int, random: np.random.Generator) -> np.ndarray:
    return random.integers(2**32, size=(2, games), dtype=np.uint32)


def _draws(keys: np.ndarray, move: int) -> Draws:
    return stratified_draws(keys[0], keys[1], np.zeros_like(keys[0]), 1, move)


def every_column(
    positions: Positions, rules: Rules, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, Step]:
    """Each legal move once: its row, its column and what came of it. A row's moves share draws."""
    rows, columns = np.nonzero(positions.legal)
    draws = _draws(_keys(len(positions), random)[:, rows], 0)
    return rows, columns, step(positions[rows], columns, draws, rules)


class SelfPlay:
    """Games in lockstep. One that ends is replaced at once."""

    def __init__(self, positions: Positions, rules: Rules) -> None:
        self.positions, self._rules = positions, rules

    def play(self, columns: np.ndarray, random: np.random.Generator) -> Step:
        made = step(self.positions, columns, fresh_draws(len(columns), random), self._rules)
        self.positions = Positions(made.positions.packed.copy())
        self.positions.packed[made.over] = openings(int(made.over.sum()), random).packed
        return made


def trial_scores(
    policy: Policy, games: int, rules: Rules, random: np.random.Generator
) -> np.ndarray:
    """Of whole games. Generators in the same state deal the same games to any policy."""
    positions = openings(games, random)
    keys = _keys(games, random)
    scores, live = np.zeros(games, np.int64), np.arange(games)
    for move in range(rules.max_moves):
        made = step(positions, policy.choose(positions), _draws(keys[:, live], move), rules)
        scores[live] += made.points
        live, positions = live[~made.over], made.positions[~made.over]
        if not len(live):
            break
    return scores
