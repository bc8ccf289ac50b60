"""Where the discs and reveals of real games come from.

A *tape* is all the chance in one game. A source of tapes has one for each seed.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from drop7.draws import NO_HIDDEN, Draws, game_discs, game_draws
from drop7.notation import OPENING
from drop7.position import Position
from drop7.positions import Positions
from drop7.rules import DROPS_PER_RISE, Rules

_OPENING = Positions.of([Position(OPENING, 1, DROPS_PER_RISE)]).packed


class Tapes(ABC):
    """A source of tapes: it decides the discs and reveals of the game with each seed.

    A source holds no game's state. The caller keeps that, as `hidden`: the values under each game's
    gray discs, as in `Draws`, or no rows at all if values are drawn as they are revealed. Seeds and
    move numbers are uint32[game], and moves count from 1.
    """

    @property
    @abstractmethod
    def key(self) -> str:
        """A name for fingerprints. Sources with the same key deal the same games."""

    @abstractmethod
    def opening(self, seeds: np.ndarray) -> tuple[Positions, np.ndarray]:
        """Return the first position of the game with each of `seeds`, and their `hidden`."""

    @abstractmethod
    def draws(self, seeds: np.ndarray, moves: np.ndarray, hidden: np.ndarray) -> Draws:
        """Return the draws for these `moves` of the games with these `seeds` and `hidden` values.

        They go to `engine.step`, whose result has the `hidden` of the next move.
        """

    def caps(self, seeds: np.ndarray, rules: Rules) -> np.ndarray | int:
        """Return the move on which the game with each of `seeds` is stopped under these `rules`."""
        return rules.max_moves


@dataclass(frozen=True)
class SeededTapes(Tapes):
    """The ordinary games, in which a gray disc's value is drawn at the moment of its reveal."""

    key = "seeded"

    def opening(self, seeds: np.ndarray) -> tuple[Positions, np.ndarray]:
        """Return the first position for each of `seeds`, with no hidden values."""
        return opening_positions(game_discs(seeds, np.ones(len(seeds)))), NO_HIDDEN

    def draws(self, seeds: np.ndarray, moves: np.ndarray, hidden: np.ndarray) -> Draws:
        """Return the draws of these `seeds` on these `moves`. `hidden` is not used."""
        return game_draws(seeds, moves)


SEEDED = SeededTapes()


def as_seeds(seeds: ArrayLike) -> np.ndarray:
    """Return `seeds` as uint32[game]. Raises `ValueError` unless all are from 0 to 0xffffffff."""
    given = np.atleast_1d(seeds)
    if given.size and (given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= 2**32):
        raise ValueError("seeds must be whole numbers from 0 to 0xffffffff")
    return given.astype(np.uint32)


def opening_positions(discs: np.ndarray) -> Positions:
    """Return the opening board once for each of the visible `discs`."""
    positions = Positions(_OPENING.repeat(len(discs), axis=0))
    positions.discs[:] = discs
    return positions


def hidden_of(hidden: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the part of `hidden` that belongs to the games in these `rows`."""
    return hidden[rows] if len(hidden) else hidden
