"""Games for training. Their futures come from a stream of their own, never from a game's seed."""

import numpy as np

from drop7.draws import Draws, stratified_draws
from drop7.engine import Step, step
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from drop7.tapes import opening_positions
from policies.policy import Policy


def openings(games: int, random: np.random.Generator) -> Positions:
    """Draw the opening positions of this many `games` from `random`."""
    return opening_positions(1 + random.integers(SIZE, size=games))


def fresh_draws(games: int, random: np.random.Generator) -> Draws:
    """Draw one move's chance for this many `games` from `random`."""
    return _draws(_keys(games, random), 0)


def _keys(games: int, random: np.random.Generator) -> np.ndarray:
    return random.integers(2**32, size=(2, games), dtype=np.uint32)


def _draws(keys: np.ndarray, move: int) -> Draws:
    return stratified_draws(keys[0], keys[1], np.zeros_like(keys[0]), 1, move)


def every_column(
    positions: Positions, rules: Rules, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, Step]:
    """Play each legal column of the `positions` once under the `rules`, drawing from `random`.

    Returns:
        Each move's row, its column and its transition. The moves of one position share their draws.
    """
    rows, columns = np.nonzero(positions.legal)
    draws = _draws(_keys(len(positions), random)[:, rows], 0)
    return rows, columns, step(positions[rows], columns, draws, rules)


class SelfPlay:
    """Training games in lockstep. A game that ends is replaced by a new one at once.

    Args:
        positions: Where the games stand.
        rules: The rules that they are played under.
    """

    def __init__(self, positions: Positions, rules: Rules) -> None:
        self.positions, self._rules = positions, rules

    def play(self, columns: np.ndarray, random: np.random.Generator) -> Step:
        """Play these `columns` with chance from `random`, and return the transition."""
        transition = step(self.positions, columns, fresh_draws(len(columns), random), self._rules)
        self.positions = Positions(transition.positions.packed.copy())
        self.positions.packed[transition.over] = openings(int(transition.over.sum()), random).packed
        return transition


def trial_scores(
    policy: Policy, games: int, rules: Rules, random: np.random.Generator
) -> np.ndarray:
    """Play this many whole `games` with a `policy` under the `rules`, and return their scores.

    `random` generators in the same state deal the same games to any policy, so trials are paired.
    """
    positions = openings(games, random)
    keys = _keys(games, random)
    scores, live = np.zeros(games, np.int64), np.arange(games)
    for move in range(rules.max_moves):
        transition = step(positions, policy.choose(positions), _draws(keys[:, live], move), rules)
        scores[live] += transition.points
        live, positions = live[~transition.over], transition.positions[~transition.over]
        if not len(live):
            break
    return scores
