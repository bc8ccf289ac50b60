"""Whole games, played in lockstep so that the whole batch shares Python's overhead."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from drop7.board import PLANES
from drop7.cascade import BOARD_CLEARS, CLEARS, COUNTDOWN, REVEALS, WAVES
from drop7.compiling import kernel
from drop7.draws import NO_HIDDEN
from drop7.engine import step
from drop7.errors import IllegalMove
from drop7.positions import Positions
from drop7.rules import DROPS_PER_RISE, Rules
from drop7.tapes import SEEDED, Tapes, as_seeds, hidden_of

_TOTALS = ("score", "rises", "board_clears", "clears", "reveals", "max_chain")
_ZERO = ord("0")


@dataclass(frozen=True, eq=False)
class GameResults:
    """The games that one move finished. Each attribute has an element for each game.

    Attributes:
        rows: The game's place in the batch before its last move.
        seed: Its seed.
        moves: How many moves it lasted.
        censored: Whether the move cap stopped it while it was still alive.
        columns: The columns played, as a string with a digit for each move.
        score: Its points.
        rises: How many rows of gray discs rose.
        board_clears: How many times the board was emptied.
        clears: How many numbered discs popped.
        reveals: How many gray discs turned into numbers.
        max_chain: The most waves in one move.
    """

    rows: np.ndarray
    seed: np.ndarray
    moves: np.ndarray
    censored: np.ndarray
    columns: list[str]
    score: np.ndarray
    rises: np.ndarray
    board_clears: np.ndarray
    clears: np.ndarray
    reveals: np.ndarray
    max_chain: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)


class Games:
    """A batch of games in play. Add games with `start`, and move them all with `play`.

    `len(games)` counts those still in play. The attributes list them in the order they started.

    Args:
        rules: The level bonus and the move cap.
        tapes: Where discs and reveals come from. By default, each game's seed decides them.

    Attributes:
        positions: What the player of each game sees.
        seeds: uint32[game].
        moves: uint32[game]: the moves made so far.
    """

    def __init__(self, rules: Rules, tapes: Tapes = SEEDED) -> None:
        self.rules, self.tapes = rules, tapes
        self.positions = Positions(np.empty((0, PLANES), np.uint64))
        self.seeds = np.empty(0, np.uint32)
        self.moves = np.empty(0, np.uint32)
        self._hidden = NO_HIDDEN
        # A game keeps one slot of the two tables below for life, so that they are never compacted.
        self._slots = np.empty(0, np.int64)
        self._totals = np.zeros((0, len(_TOTALS)), np.int64)
        self._columns = np.zeros((0, 64), np.uint8)  # as digits, then zero bytes

    def __len__(self) -> int:
        return len(self.seeds)

    @property
    def columns(self) -> np.ndarray:
        """bytes[game]: the columns played so far, a digit for each move."""
        return self._digits(self._slots)

    def _digits(self, slots: np.ndarray) -> np.ndarray:
        return self._columns[slots].view(f"S{self._columns.shape[1]}").ravel()

    def start(self, seeds: ArrayLike) -> None:
        """Add a new game for each of `seeds`, from 0 to 0xffffffff. Others may be under way."""
        given = as_seeds(seeds)
        fresh, hidden = self.tapes.opening(given)
        self._hidden = np.concatenate([self._hidden, hidden])
        self._slots = np.concatenate([self._slots, self._empty_slots(len(given))])
        self.positions = Positions(np.concatenate([self.positions.packed, fresh.packed]))
        self.seeds = np.concatenate([self.seeds, given])
        self.moves = np.concatenate([self.moves, np.zeros(len(given), np.uint32)])

    def only(self, rows: np.ndarray) -> "Games":
        """Return a copy that plays on with only the games in these `rows`."""
        part, slots = Games(self.rules, self.tapes), self._slots[rows]
        part._hidden = hidden_of(self._hidden, rows)
        part.positions, part.seeds = self.positions[rows], self.seeds[rows]
        part.moves, part._slots = self.moves[rows], np.arange(len(slots))
        part._totals, part._columns = self._totals[slots], self._columns[slots]
        return part

    def _empty_slots(self, count: int) -> np.ndarray:
        if (short := len(self) + count - len(self._totals)) > 0:
            self._totals = np.pad(self._totals, ((0, short), (0, 0)))
            self._columns = np.pad(self._columns, ((0, short), (0, 0)))
        free = np.ones(len(self._totals), bool)
        free[self._slots] = False
        slots = np.flatnonzero(free)[:count]
        self._totals[slots], self._columns[slots] = 0, 0
        return slots

    def play(self, columns: ArrayLike) -> GameResults:
        """Make one move in every game.

        Args:
            columns: A column from 0 to 6 for each game.

        Returns:
            The games that this move ended. They leave the batch.

        Raises:
            IllegalMove: A column is full or off the board. No game has moved.
        """
        moves = self.moves + 1
        draws = self.tapes.draws(self.seeds, moves, self._hidden)
        try:
            transition = step(self.positions, columns, draws, self.rules)
        except IllegalMove as error:
            if (row := error.row) is None:
                raise
            where = f"seed 0x{self.seeds[row]:08x}, move {moves[row]}"
            raise IllegalMove(f"{where}: {error}", row) from None
        if moves.max(initial=0) > self._columns.shape[1]:
            self._columns = np.pad(self._columns, ((0, 0), (0, self._columns.shape[1])))
        played = np.ascontiguousarray(columns, np.uint8)
        gained = transition.points, transition.tallies
        _record(self._totals, self._columns, self._slots, moves, played, *gained)

        ended = transition.over | (moves >= self.tapes.caps(self.seeds, self.rules))
        rows = np.flatnonzero(ended)
        slots = self._slots[rows]
        texts = [game.decode() for game in self._digits(slots).tolist()]
        censored, totals = ~transition.over[rows], self._totals[slots].T
        results = GameResults(rows, self.seeds[rows], moves[rows], censored, texts, *totals)
        self.positions, self.moves, self._hidden = transition.positions, moves, transition.hidden
        if len(rows):
            kept = np.flatnonzero(~ended)
            self.positions, self.moves = transition.positions[kept], moves[kept]
            self.seeds, self._slots = self.seeds[kept], self._slots[kept]
            self._hidden = hidden_of(transition.hidden, kept)
        return results


@kernel
def _record(
    totals: np.ndarray,
    history: np.ndarray,
    slots: np.ndarray,
    moves: np.ndarray,
    columns: np.ndarray,
    points: np.ndarray,
    tallies: Any,
) -> None:
    for game in range(len(slots)):
        slot, tally = np.uint64(slots[game]), np.int64(tallies[game])
        history[slot, moves[game] - 1] = _ZERO + columns[game]
        totals[slot, 0] += points[game]
        totals[slot, 1] += tally >> COUNTDOWN & 0xFF == DROPS_PER_RISE
        totals[slot, 2] += tally >> BOARD_CLEARS
        totals[slot, 3] += tally >> CLEARS & 0xFF
        totals[slot, 4] += tally >> REVEALS & 0xFF
        totals[slot, 5] = max(totals[slot, 5], tally >> WAVES & 0xFF)
