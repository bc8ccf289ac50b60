"""Games, played in lockstep so that Python's cost is shared by the whole batch."""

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
    """Finished games, an element of each array for each."""

    rows: np.ndarray  # where each stood in the batch before its last move
    seed: np.ndarray
    moves: np.ndarray
    censored: np.ndarray  # stopped alive by the move cap
    columns: list[str]  # a digit for each move
    score: np.ndarray
    rises: np.ndarray
    board_clears: np.ndarray
    clears: np.ndarray  # numbered discs popped
    reveals: np.ndarray
    max_chain: np.ndarray  # most waves in one move

    def __len__(self) -> int:
        return len(self.rows)


class Games:
    """The games in play. `positions`, `seeds` and `moves` list them in the order they started."""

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
        """bytes[game]: a digit for each move so far."""
        return self._digits(self._slots)

    def _digits(self, slots: np.ndarray) -> np.ndarray:
        return self._columns[slots].view(f"S{self._columns.shape[1]}").ravel()

    def start(self, seeds: ArrayLike) -> None:
        """Add new games, at any time."""
        given = as_seeds(seeds)
        fresh, hidden = self.tapes.opening(given)
        self._hidden = np.concatenate([self._hidden, hidden])
        self._slots = np.concatenate([self._slots, self._empty_slots(len(given))])
        self.positions = Positions(np.concatenate([self.positions.packed, fresh.packed]))
        self.seeds = np.concatenate([self.seeds, given])
        self.moves = np.concatenate([self.moves, np.zeros(len(given), np.uint32)])

    def only(self, rows: np.ndarray) -> "Games":
        """A copy that plays on with these games alone."""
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
        """Make a move in every game. Those that end leave the batch, and are returned."""
        moves = self.moves + 1
        draws = self.tapes.draws(self.seeds, moves, self._hidden)
        try:
            made = step(self.positions, columns, draws, self.rules)
        except IllegalMove as error:
            if (row := error.row) is None:
                raise
            where = f"seed 0x{self.seeds[row]:08x}, move {moves[row]}"
            raise IllegalMove(f"{where}: {error}", row) from None
        if moves.max(initial=0) > self._columns.shape[1]:
            self._columns = np.pad(self._columns, ((0, 0), (0, self._columns.shape[1])))
        played = np.ascontiguousarray(columns, np.uint8)
        _record(self._totals, self._columns, self._slots, moves, played, made.points, made.tallies)

        ended = made.over | (moves >= self.tapes.caps(self.seeds, self.rules))
        rows = np.flatnonzero(ended)
        slots = self._slots[rows]
        texts = [game.decode() for game in self._digits(slots).tolist()]
        totals = self._totals[slots].T
        results = GameResults(rows, self.seeds[rows], moves[rows], ~made.over[rows], texts, *totals)
        self.positions, self.moves, self._hidden = made.positions, moves, made.hidden
        if len(rows):
            kept = np.flatnonzero(~ended)
            self.positions, self.moves = made.positions[kept], moves[kept]
            self.seeds, self._slots = self.seeds[kept], self._slots[kept]
            self._hidden = hidden_of(made.hidden, kept)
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
