"""Sources of tapes for `drop7.Games`, in which each gray disc carries its value from the start."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from drop7.draws import Draws, hidden_draws
from drop7.errors import SettingError
from drop7.positions import Positions, pack_cells
from drop7.rounds.generator import generated_discs, generated_rows
from drop7.rounds.round import Round, rows_needed
from drop7.rules import DROPS_PER_RISE, SIZE, Rules
from drop7.tapes import Tapes, opening_positions


class _CoveredTapes(Tapes):
    @abstractmethod
    def _discs(self, seeds: np.ndarray, played: np.ndarray) -> np.ndarray:
        """The visible disc after `played` moves."""

    @abstractmethod
    def _rows(self, seeds: np.ndarray, rises: np.ndarray) -> np.ndarray:
        """[game, column]: the values under the row of a rise."""

    def opening(self, seeds: np.ndarray) -> tuple[Positions, np.ndarray]:
        none = np.zeros_like(seeds)
        under = np.zeros((len(seeds), SIZE, SIZE), np.uint8)
        under[:, -1] = self._rows(seeds, none)
        return opening_positions(self._discs(seeds, none)), pack_cells(under)

    def draws(self, seeds: np.ndarray, moves: np.ndarray, hidden: np.ndarray) -> Draws:
        rising = self._rows(seeds, moves // DROPS_PER_RISE)
        return hidden_draws(hidden, rising, self._discs(seeds, moves))


@dataclass(frozen=True)
class HiddenTapes(_CoveredTapes):
    """Deals the round that `Round.from_seed` makes for each seed, with no cap of its own."""

    key = "hidden"

    def _discs(self, seeds: np.ndarray, played: np.ndarray) -> np.ndarray:
        return generated_discs(seeds, played)

    def _rows(self, seeds: np.ndarray, rises: np.ndarray) -> np.ndarray:
        return generated_rows(seeds, rises)


class RoundTapes(_CoveredTapes):
    """Deals scripted rounds. A game's seed is its round's place in the list, from 0.

    Only what play can reach is kept, a byte a value, since a batch is pickled with its source.

    Args:
        rounds: One round or more.

    Attributes:
        ids: The rounds' ids, in order.
    """

    def __init__(self, rounds: Iterable[Round]) -> None:
        if not (listed := list(rounds)):
            raise SettingError("rounds", "needs at least one round")
        self.ids = tuple(each.id for each in listed)
        self._caps = np.array([each.max_moves for each in listed], "<i8")
        # The engine deals a disc after the last move too. Nobody sees it, so any will do.
        self._all_discs, self._first_disc = _end_to_end(
            [np.array([*each.discs[: each.max_moves], 1], np.uint8) for each in listed]
        )
        self._all_rows, self._first_row = _end_to_end(
            [np.array(each.rows[: rows_needed(each.max_moves)], np.uint8) for each in listed]
        )

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def key(self) -> str:
        """A hash of the rounds in order, without their names and notes."""
        parts = self._caps, self._all_discs, self._all_rows
        digest = hashlib.sha256(b"".join(part.tobytes() for part in parts))
        return f"rounds-{digest.hexdigest()[:32]}"

    def opening(self, seeds: np.ndarray) -> tuple[Positions, np.ndarray]:
        """Return the first positions and hidden values of the rounds numbered by `seeds`."""
        if (highest := seeds.max(initial=0)) >= len(self):
            raise ValueError(f"these rounds have the seeds 0 to {len(self) - 1}, not {highest}")
        return super().opening(seeds)

    def caps(self, seeds: np.ndarray, rules: Rules) -> np.ndarray:
        """Return the length of each round in `seeds`, or the cap of the `rules` if that is less."""
        return np.minimum(self._caps[seeds], rules.max_moves)

    def _discs(self, seeds: np.ndarray, played: np.ndarray) -> np.ndarray:
        return self._all_discs[self._first_disc[seeds] + played]

    def _rows(self, seeds: np.ndarray, rises: np.ndarray) -> np.ndarray:
        return self._all_rows.take(self._first_row[seeds] + rises, axis=0)


def _end_to_end(parts: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The parts joined, and where each begins."""
    return np.concatenate(parts), np.cumsum([0, *map(len, parts[:-1])])
