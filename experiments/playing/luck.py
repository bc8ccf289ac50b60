"""Luck-adjusted scores: a game's score, less what its discs and reveals were worth to it.

Each term is the value of what came less its expectation from the same position and column. That has
mean zero whatever the values are and whichever fair policy chose the column, so the adjusted mean
is unbiased. Good values only make it less noisy.

Each game's weights for the terms are fitted on all the other games, so they add no bias either.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from drop7.expansion import GAME_OVER, expand
from drop7.positions import Positions
from drop7.replaying import replay
from drop7.rules import SIZE, Rules
from drop7.streams import EVENT_FACTOR, MOVE_FACTOR, mix32
from drop7.tapes import SEEDED, Tapes, as_seeds
from experiments.config.schema import Luck
from experiments.gates.standard import RULES_VERSION
from experiments.statistics.summary import ADJUSTED, differences
from experiments.storage.game_store import Rows
from policies.bounds import tape_mean
from policies.learned.evaluator import LearnedValue, search_over

_SAMPLE_TAG = 0x4C55434B  # keeps the samples apart from the game's own stream
_BLOCKS, _MANY_BLOCKS = 7, 28  # of seven stratified reveal samples


class Terms(NamedTuple):
    """The luck of each game's discs and of its reveals, in points."""

    discs: np.ndarray
    reveals: np.ndarray

    @classmethod
    def join(cls, parts: list["Terms"]) -> "Terms":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def adjust_arms(
    games: Mapping[str, Rows],
    terms: Mapping[str, Terms],
    luck: Luck,
    rules_version: int = RULES_VERSION,
) -> dict[str, Rows]:
    """Return each arm's `games` with a column of their scores less their weighted luck.

    Two identical games get the same adjusted score, and fitted weights never make the arms'
    differences vary more. Before `rules_version` 3, each arm was adjusted alone.
    """
    weights = {arm: _weights(rows["score"], terms[arm], luck, arm) for arm, rows in games.items()}
    paired = len(games) == 2 and rules_version >= 3
    if paired:
        columns = games["candidate"]["columns"]
        # Arms so close share most of their luck, which cancels only under the same weights. For
        # every seed, since whether a seed's two games are identical depends on its luck.
        if np.any(columns == games["baseline"]["columns"][: len(columns)]):
            weights["candidate"] = weights["baseline"][:, : len(columns)]
    adjusted = {
        arm: rows | {ADJUSTED: _less_luck(rows["score"], terms[arm], weights[arm])}
        for arm, rows in games.items()
    }
    # Poor fixed weights stay. They are often about as noisy as none, and taking whichever came out
    # narrower would let a bound err 6.7% of the time.
    if paired and not luck.fixed_weights:
        arms = adjusted["candidate"], adjusted["baseline"]
        if differences(*arms, ADJUSTED).var() > differences(*arms, "score").var():
            return {arm: rows | {ADJUSTED: rows["score"]} for arm, rows in games.items()}
    return adjusted


def without_luck(scores: np.ndarray, terms: Terms, luck: Luck, arm: str) -> np.ndarray:
    """Adjust the scores of one arm alone."""
    return _less_luck(scores, terms, _weights(scores, terms, luck, arm))


def _weights(scores: np.ndarray, terms: Terms, luck: Luck, arm: str) -> np.ndarray:
    """Return an arm's weights, as [term, game]. Fitted ones that would add variance are 0."""
    if fixed := luck.fixed_weights:
        share = fixed["baseline"] if arm == "baseline" else 1
        return np.outer([fixed["discs"], fixed["reveals"]], np.full(len(scores), share))
    fitted = cross_fit(scores, *terms)
    return fitted * (_less_luck(scores, terms, fitted).var() < scores.var())


def _less_luck(scores: np.ndarray, terms: Terms, weights: np.ndarray) -> np.ndarray:
    worth = weights[0] * terms.discs + weights[1] * terms.reveals
    return scores - np.rint(worth).astype(np.int64)


def luck_terms(
    seeds: np.ndarray, columns: np.ndarray, rules: Rules, luck: Luck, tapes: Tapes = SEEDED
) -> Terms:
    """Measure the luck of games, each given by its seed and its string of columns."""
    value, seeds, terms = _Values(rules, luck), as_seeds(seeds), Terms(*np.zeros((2, len(seeds))))
    for number, live, positions, chosen, _, made in replay(seeds, columns, rules, tapes):
        terms.discs[live] += value.disc_luck(positions)
        if len(shown := np.flatnonzero(made.reveals)):
            keys = mix32(seeds[live[shown]] ^ (number * EVENT_FACTOR & 0xFFFFFFFF) ^ _SAMPLE_TAG)
            realised = made.points[shown] + value.after(made.positions[shown], made.over[shown])
            expected = value.expected(positions[shown], chosen[shown], keys)
            terms.reveals[live[shown]] += realised - expected
    return terms


class _Values:
    """Values boards by the network, or at depth 2 by a search of the next move."""

    def __init__(self, rules: Rules, luck: Luck) -> None:
        self._level_bonus, self._deep = rules.level_bonus, luck.depth == 2
        self._network = LearnedValue(luck.loaded.networks)
        self._search = search_over(luck.loaded.networks, rules)
        self._value = self._searched if self._deep else self._network.values
        # Saved runs with fixed weights must reproduce, so they search from every sample.
        self._corrects = self._deep and not luck.fixed_weights

    def disc_luck(self, positions: Positions) -> np.ndarray:
        values = self._by_disc(positions)
        return values[np.arange(len(values)), positions.discs - 1] - tape_mean(values)

    def after(self, boards: Positions, over: np.ndarray) -> np.ndarray:
        values = np.zeros(len(boards))
        values[~over] = self._value(boards[~over])
        return values

    def expected(self, positions: Positions, columns: np.ndarray, keys: np.ndarray) -> np.ndarray:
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
