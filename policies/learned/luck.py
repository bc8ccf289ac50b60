"""Luck-adjusted scores: a game's score, less what its discs and reveals were worth to it.

Each term is the value of what came less its expectation from the same position and column. That has
mean zero whatever the values are and whichever fair policy chose the column, so the adjusted mean
is unbiased. Good values only make it less noisy.

Each game's weights for the terms are fitted on all the other games, so they add no bias either.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from drop7.engine import Step
from drop7.expansion import GAME_OVER, expand
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from drop7.streams import EVENT_FACTOR, MOVE_FACTOR, mix32
from policies.bounds import tape_mean
from policies.learned.evaluator import LearnedValue, search_over
from policies.learned.network import Network

_SAMPLE_TAG = 0x4C55434B  # keeps the samples apart from the game's own stream
_BLOCKS, _MANY_BLOCKS = 7, 28  # of seven stratified reveal samples
MIN_GAMES = 12  # with fewer, a fit adds more noise than it removes
_SIGNIFICANCE = 0.05  # the weights shrink to 0 as the fit's F test falls to this level
_RIDGE = 1e-9  # keeps the fit defined when a term never varies, or the two are proportional


class Terms(NamedTuple):
    """The luck of each game's discs and of its reveals, in points."""

    discs: np.ndarray
    reveals: np.ndarray

    @classmethod
    def join(cls, parts: list["Terms"]) -> "Terms":
        """Put the games of several `parts` one after another."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class LuckMeter:
    """Adds up the luck of some games, move by move.

    Args:
        keys: uint32[game], such as their seeds: the source of the samples behind each expectation.
        networks: Value the boards.
        rules: The rules that the games are played under.
        depth: With 2, the board after a reveal is valued by a search of the next move.
        searches_all: Whether that search is made from every sample, which is slower.

    Attributes:
        terms: The luck so far.
    """

    def __init__(
        self,
        keys: np.ndarray,
        networks: Sequence[Network],
        rules: Rules,
        depth: int = 2,
        *,
        searches_all: bool = False,
    ) -> None:
        self.terms, self._keys = Terms(*np.zeros((2, len(keys)))), keys
        self._level_bonus, self._corrects = rules.level_bonus, depth == 2 and not searches_all
        self._network, self._search = LearnedValue(networks), search_over(networks, rules)
        self._value = self._searched if depth == 2 else self._network.values

    def add(
        self, number: int, games: np.ndarray, positions: Positions, columns: np.ndarray, made: Step
    ) -> None:
        """Count move `number` of these `games`: the `columns` played, and what they `made`."""
        self.terms.discs[games] += self._disc_luck(positions)
        if len(shown := np.flatnonzero(made.reveals)):
            keys = self._keys[games[shown]] ^ (number * EVENT_FACTOR & 0xFFFFFFFF) ^ _SAMPLE_TAG
            realised = made.points[shown] + self._after(made.positions[shown], made.over[shown])
            expected = self._expected(positions[shown], columns[shown], mix32(keys))
            self.terms.reveals[games[shown]] += realised - expected

    def _disc_luck(self, positions: Positions) -> np.ndarray:
        values = self._by_disc(positions)
        return values[np.arange(len(values)), positions.discs - 1] - tape_mean(values)

    def _after(self, boards: Positions, over: np.ndarray) -> np.ndarray:
        values = np.zeros(len(boards))
        values[~over] = self._value(boards[~over])
        return values

    def _expected(self, positions: Positions, columns: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Estimate the points of moves that reveal a disc, plus the value after, on new samples."""
        mean = partial(self._sample_mean, positions, columns, keys)
        if not self._corrects:
            return mean(self._value, _BLOCKS)
        # What search adds to the network varies little between samples, so one block measures it.
        network = self._network.values
        return mean(network, _MANY_BLOCKS) + (mean(self._searched, 1) - mean(network, 1))

    def _sample_mean(
        self,
        positions: Positions,
        columns: np.ndarray,
        keys: np.ndarray,
        value: Callable[[Positions], np.ndarray],
        blocks: int,
    ) -> np.ndarray:
        keys = mix32(keys[:, None] + np.arange(blocks, dtype=np.uint32) * MOVE_FACTOR).ravel()
        packed, columns = positions.packed.repeat(blocks, axis=0), columns.repeat(blocks)
        moves = expand(packed, np.uint8(1) << columns, keys, SIZE, self._level_bonus)
        outcomes = moves.first[np.arange(len(columns)), columns][:, None] + np.arange(SIZE)
        links, values = moves.links[outcomes], np.append(value(Positions(moves.boards)), 0)
        worth = moves.points[outcomes] + np.where(links == GAME_OVER, 0, values[links])
        return tape_mean(worth.reshape(len(positions), -1))

    def _searched(self, boards: Positions) -> np.ndarray:
        return tape_mean(self._by_disc(boards))

    def _by_disc(self, boards: Positions) -> np.ndarray:
        """Return the value of the best move, as [board, disc - 1]."""
        given = Positions(boards.packed.repeat(SIZE, axis=0))
        given.discs[:] = np.tile(np.arange(1, SIZE + 1), len(boards))
        values = self._search.decide(given, reasons=True).reasons["values"]
        return np.fmax.reduce(values, axis=1).reshape(-1, SIZE)


def fitted_weights(scores: np.ndarray, terms: Terms) -> np.ndarray:
    """Fit the weights of the `terms`, as [term, game]. They are 0 if they would add variance."""
    fitted = cross_fit(scores, *terms)
    return fitted * (less_luck(scores, terms, fitted).var() < scores.var())


def less_luck(scores: np.ndarray, terms: Terms, weights: np.ndarray) -> np.ndarray:
    """Return the `scores` less their `terms`, under `weights` by [term, game]."""
    worth = weights[0] * terms.discs + weights[1] * terms.reveals
    return scores - np.rint(worth).astype(np.int64)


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
