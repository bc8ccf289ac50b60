"""Fits the weights of two control variates for each game, on all the other games.

A game's weights do not depend on its own luck, so the adjusted mean stays unbiased.
"""

import math

import numpy as np

MIN_GAMES = 12  # with fewer, a fit adds more noise than it removes
_SIGNIFICANCE = 0.05  # the weights shrink to 0 as the fit's F test falls to this level
_RIDGE = 1e-9  # keeps the fit defined when a term never varies, or the two are proportional


def cross_fit(scores: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Fit the weights of two zero-mean terms by leave-one-out least squares, as [term, game].

    There is no matrix product, and sums are exact, so the result is the same on any CPU.
    """
    games = len(scores)
    if games < MIN_GAMES:
        return np.zeros((2, games))
    y, a, b = (each - math.fsum(each) / games for each in (scores.astype(float), first, second))

    def without_each(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """For each game, the other games' sum of products about their own means."""
        return math.fsum(u * v) - u * v * (games / (games - 1))

    aa, bb = (np.maximum(without_each(u, u), 0) * (1 + _RIDGE) + 1 for u in (a, b))
    ab, ay, by = without_each(a, b), without_each(a, y), without_each(b, y)
    determinant = aa * bb - ab * ab
    weights = (bb * ay - ab * by) / determinant, (aa * by - ab * ay) / determinant

    explained = np.maximum(weights[0] * ay + weights[1] * by, 1e-300)
    unexplained = np.maximum(without_each(y, y) - explained, 0)
    by_chance = unexplained * (_SIGNIFICANCE ** (-2 / (games - 4)) - 1)  # F has a closed form here
    doubt = np.minimum(by_chance, explained) / explained
    return (1 - doubt * doubt) * np.array(weights)
