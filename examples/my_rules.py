"""A switch rule, a trigger and a race rule of your own, for the rollout policy.

drop7 run candidate=rollout candidate.switch.rule=python \\
    candidate.switch.target=examples/my_rules.py:wins_most_tapes
drop7 run candidate=rollout candidate.trigger_rule.target=examples/my_rules.py:crowded
drop7 run candidate=rollout candidate.race.target=examples/my_rules.py:near_the_best
"""

import numpy as np

from drop7 import Positions


def wins_most_tapes(returns: np.ndarray, base: np.ndarray, share: float = 0.6) -> np.ndarray:
    """Switch to the column that beats the base's on the most tapes, if it wins over this share."""
    of_base = returns[np.arange(len(base)), base]  # [position, tape]
    wins = (returns > of_base[:, None]).mean(axis=2)  # NaN, a tape not played, is never a win
    return np.where(wins.max(axis=1) > share, wins.argmax(axis=1), base)


def crowded(positions: Positions, discs: int = 25) -> np.ndarray:
    """Roll out only when the board holds at least this many discs."""
    return positions.heights.sum(axis=1) >= discs


def near_the_best(returns: np.ndarray, base: np.ndarray, points: float = 3000) -> np.ndarray:
    """Give the next round of tapes to the columns whose mean is within `points` of the best."""
    means = returns.mean(axis=2)  # NaN for a column that is out of the race
    return means >= np.nanmax(means, axis=1, keepdims=True) - points
