"""Luck-adjusted scores: a game's score, less what its discs and reveals were worth to it.

Each term is the value of what came less its expectation from the same position and column. That has
mean zero whatever the values are and whichever fair policy chose the column, so the adjusted mean
is unbiased. Good values only make it less noisy.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from drop7.expansion import GAME_OVER, expand
from drop7.positions import Positions
from drop7.replaying import replay
from drop7.rules import SIZE, Rules
from drop7.streams import EVENT_FACTOR, MOVE_FACTOR, mix32
from drop7.tapes import SEEDED, Tapes, as_seeds
from experiments.config.schema import Config, Luck
from experiments.statistics.cross_fitting import cross_fitted
from experiments.storage.rows import Rows
from experiments.workers.pool import THREAD_NAME
from policies.bounds import tape_mean
from policies.learned.evaluator import LearnedValue, search_over

_SAMPLE_TAG = 0x4C55434B  # keeps the samples apart from the game's own stream
_BLOCKS = 7  # of seven stratified reveal samples
_GAMES_AT_ONCE = 256


class Terms(NamedTuple):
    """In points, summed over each game."""

    discs: np.ndarray
    reveals: np.ndarray

    @classmethod
    def join(cls, parts: list["Terms"]) -> "Terms":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def adjusted_scores(games: Rows, config: Config, arm: str, workers: int) -> np.ndarray:
    """One arm's adjusted scores, in whole points."""
    return without_luck(games["score"], measure_luck(games, config, workers), config.luck, arm)


def without_luck(scores: np.ndarray, terms: Terms, luck: Luck, arm: str) -> np.ndarray:
    """Scores less their weighted luck. Fitted weights that would add variance are not used."""
    if weights := luck.fixed_weights:
        worth = weights["discs"] * terms.discs + weights["reveals"] * terms.reveals
        worth = worth * (weights["baseline"] if arm == "baseline" else 1)
        return scores - np.rint(worth).astype(np.int64)
    adjusted = scores - np.rint(cross_fitted(scores, *terms)).astype(np.int64)
    return adjusted if adjusted.var() < scores.var() else scores.astype(np.int64)


def measure_luck(games: Rows, config: Config, workers: int) -> Terms:
    """Each game's luck, which depends on that game alone."""
    luck, rules, tapes = config.luck, config.rules, config.tape.source
    size = min(_GAMES_AT_ONCE, -(-len(games["seed"]) // workers))

    def terms_from(at: int) -> Terms:
        part = slice(at, at + size)
        return luck_terms(games["seed"][part], games["columns"][part], rules, luck, tapes)

    # Never on the calling thread, which would be deaf to Ctrl-C inside a kernel or the compiler.
    threads = ThreadPoolExecutor(workers, THREAD_NAME)
    try:
        parts = list(threads.map(terms_from, range(0, len(games["seed"]), size)))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
    return Terms.join(parts)


def luck_terms(
    seeds: np.ndarray, columns: np.ndarray, rules: Rules, luck: Luck, tapes: Tapes = SEEDED
) -> Terms:
    """Replay games, each given by its seed and its string of columns."""
    value, seeds, terms = _Values(rules, luck), as_seeds(seeds), Terms(*np.zeros((2, len(seeds))))
    for number, live, positions, chosen, _, made in replay(seeds, columns, rules, tapes):
        terms.discs[live] += value.disc_luck(positions)
        if len(shown := np.flatnonzero(made.reveals)):
            keys = mix32(seeds[live[shown]] ^ (number * EVENT_FACTOR & 0xFFFFFFFF) ^ _SAMPLE_TAG)
            came = made.points[shown] + value.after(made.positions[shown], made.over[shown])
            expected = value.expected(positions[shown], chosen[shown], keys)
            terms.reveals[live[shown]] += came - expected
    return terms


class _Values:
    def __init__(self, rules: Rules, luck: Luck) -> None:
        self._level_bonus, self._deep = rules.level_bonus, luck.depth > 1
        self._network = LearnedValue(luck.loaded.networks)
        self._search = search_over(luck.loaded.networks, rules)

    def disc_luck(self, positions: Positions) -> np.ndarray:
        values = self._by_disc(positions)
        return values[np.arange(len(values)), positions.discs - 1] - tape_mean(values)

    def after(self, boards: Positions, over: np.ndarray) -> np.ndarray:
        values = np.zeros(len(boards))
        values[~over] = self._of_boards(boards[~over])
        return values

    def expected(self, positions: Positions, columns: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Of moves that reveal a disc: points plus the value after, over fresh samples."""
        blocks = mix32(keys[:, None] + np.arange(_BLOCKS, dtype=np.uint32) * MOVE_FACTOR).ravel()
        packed, columns = positions.packed.repeat(_BLOCKS, axis=0), columns.repeat(_BLOCKS)
        moves = expand(packed, np.uint8(1) << columns, blocks, SIZE, self._level_bonus)
        outcomes = moves.first[np.arange(len(columns)), columns][:, None] + np.arange(SIZE)
        links, values = (
            moves.links[outcomes],
            np.append(self._of_boards(Positions(moves.boards)), 0),
        )
        worth = moves.points[outcomes] + np.where(links == GAME_OVER, 0, values[links])
        return tape_mean(worth.reshape(len(positions), -1))

    def _of_boards(self, boards: Positions) -> np.ndarray:
        return tape_mean(self._by_disc(boards)) if self._deep else self._network.values(boards)

    def _by_disc(self, boards: Positions) -> np.ndarray:
        """[board, disc - 1]: the value of the best move."""
        dealt = Positions(boards.packed.repeat(SIZE, axis=0))
        dealt.discs[:] = np.tile(np.arange(1, SIZE + 1), len(boards))
        values = self._search.decide(dealt, reasons=True).reasons["values"]
        return np.fmax.reduce(values, axis=1).reshape(-1, SIZE)
