"""Where the discs and reveals of real games come from. A source has a tape for each seed."""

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
    """A source holds no game's state. That is `hidden`: the values under each game's gray discs,
    as in `Draws`, or no rows at all if values are drawn as they are revealed.

    Seeds and move numbers are uint32[game], and moves count from 1.
    """

    @property
    @abstractmethod
    def key(self) -> str:
        """For fingerprints: sources with the same key deal the same games."""

    @abstractmethod
    def opening(self, seeds: np.ndarray) -> tuple[Positions, np.ndarray]:
        """The first positions, and their `hidden`."""

    @abstractmethod
    def draws(self, seeds: np.ndarray, moves: np.ndarray, hidden: np.ndarray) -> Draws:
        """For `engine.step`, whose result has the `hidden` of the next move."""

    def caps(self, seeds: np.ndarray, rules: Rules) -> np.ndarray | int:
        """The move on which each game is stopped."""
        return rules.max_moves


@dataclass(frozen=True)
class SeededTapes(Tapes):
    """The field's ordinary games: a value is drawn at the moment of its reveal."""

    @property
    def key(self) -> str:
        return "seeded"

    def opening(self, seeds: np.ndarray) -> tuple[Positions, np.ndarray]:
        return opening_positions(game_discs(seeds, np.ones(len(seeds)))), NO_HIDDEN

    def draws(self, seeds: np.ndarray, moves: np.ndarray, hidden: np.ndarray) -> Draws:
        return game_draws(seeds, moves)


SEEDED = SeededTapes()


def as_seeds(seeds: ArrayLike) -> np.ndarray:
    given = np.atleast_1d(seeds)
    if given.size and (given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= 2**32):
        raise ValueError("seeds must be whole numbers from 0 to 0xffffffff")
    return given.astype(np.uint32)


def opening_positions(discs: np.ndarray) -> Positions:
    positions = Positions(_OPENING.repeat(len(discs), axis=0))
    positions.discs[:] = discs
    return positions


def hidden_of(hidden: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The part of `hidden` that belongs to these games."""
    return hidden[rows] if len(hidden) else hidden
