"""The rules of a move in plain Python, which record a frame for each thing that happens.

A cell is its place in a board's text: 7 * row + column, with row 0 on top.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from math import isqrt
from typing import NamedTuple

from drop7.errors import IllegalMove
from drop7.notation import CELL_COUNT
from drop7.position import Position
from drop7.rules import CLEAR_BONUS, CRACKED, DROPS_PER_RISE, EMPTY, SIZE, SOLID, Rules


class Hidden(NamedTuple):
    """The values that lie under the gray discs, and move with them.

    Attributes:
        values: A value for each cell.
        rising_row: The values under the row that a rise would bring.
    """

    values: Sequence[int]
    rising_row: Sequence[int]


Reveals = Iterator[int] | Hidden  # an iterator deals its values in order


class Frame(NamedTuple):
    """One event of a move, and the board that shows it.

    Attributes:
        kind: "drop", "wave", "clear" or "rise".
        board: The 49 cell codes. A wave's board shows its hits, with the popping discs still in
            place.
        points: What the event scored.
        cells: Where the disc landed, or the discs that pop.
        cracked: The gray discs that a wave cracked.
        revealed: The gray discs that a wave turned into numbers.
    """

    kind: str
    board: str
    points: int = 0
    cells: tuple[int, ...] = ()
    cracked: tuple[int, ...] = ()
    revealed: tuple[int, ...] = ()


@dataclass(frozen=True)
class Move:
    """One move, as the sequence of its events.

    Attributes:
        position: The position before the move.
        column: The column played.
        frames: The events, in order.
        board: The 49 cell codes after the move.
        countdown: The countdown after the move; 0 if a rise was blocked.
    """

    position: Position
    column: int
    frames: list[Frame]
    board: str
    countdown: int

    @property
    def points(self) -> int:
        """What the whole move scored."""
        return sum(frame.points for frame in self.frames)

    @property
    def over(self) -> bool:
        """Whether the move ended the game, by a blocked rise or a full board."""
        return self.countdown == 0 or str(EMPTY) not in self.board

    def count(self, kind: str) -> int:
        """Count the frames of this `kind`."""
        return sum(frame.kind == kind for frame in self.frames)

    @property
    def clears(self) -> int:
        """How many numbered discs popped."""
        return sum(len(frame.cells) for frame in self.frames if frame.kind == "wave")

    @property
    def reveals(self) -> int:
        """How many gray discs turned into numbers."""
        return sum(len(frame.revealed) for frame in self.frames)


def unfold(position: Position, column: int, reveals: Reveals, rules: Rules) -> Move:
    """Play one move, and record each of its events.

    Args:
        position: Where the move starts.
        column: Where to drop the disc.
        reveals: An iterator of the values to reveal, in order; or the values under the gray discs.
        rules: Gives the level bonus.

    Raises:
        IllegalMove: The column is full or off the board.
    """
    if column not in position.legal_columns:
        raise IllegalMove(f"column {column!r} cannot be played on {position}")
    table = _Table(position.board, reveals)
    table.drop(position.disc, column)
    countdown = position.countdown - 1
    if countdown == 0 and not any(table.codes[:SIZE]):
        table.rise(rules.level_bonus)
        countdown = DROPS_PER_RISE
    return Move(position, column, table.frames, table.board, countdown)


def due_cells(codes: Sequence[int]) -> dict[int, str]:
    """Find the cells of `codes` that pop next, each with the line it matches: row or column."""
    due = {}
    for cell, code in enumerate(codes):
        if EMPTY < code < SOLID:
            column = cell % SIZE
            row = codes[cell - column : cell - column + SIZE]
            sides = reversed(row[:column]), row[column:]
            if code == sum(len(list(takewhile(bool, side))) for side in sides):
                due[cell] = "row"
            elif code == sum(map(bool, codes[column::SIZE])):
                due[cell] = "column"
    return due


def _beside(cell: int) -> list[int]:
    in_row = (other for other in (cell - 1, cell + 1) if other // SIZE == cell // SIZE)
    return [other for other in (cell - SIZE, *in_row, cell + SIZE) if 0 <= other < CELL_COUNT]


class _Table:
    def __init__(self, board: str, reveals: Reveals) -> None:
        self.codes = list(map(int, board))
        self.frames: list[Frame] = []
        self._reveals, self._waves = reveals, 0
        hidden = reveals if isinstance(reveals, Hidden) else Hidden([0] * CELL_COUNT, [0] * SIZE)
        self._under, self._rising_row = list(hidden.values), hidden.rising_row

    @property
    def board(self) -> str:
        return "".join(map(str, self.codes))

    def drop(self, disc: int, column: int) -> None:
        cell = max(cell for cell in range(column, CELL_COUNT, SIZE) if self.codes[cell] == EMPTY)
        self.codes[cell] = disc
        self.frames.append(Frame("drop", self.board, cells=(cell,)))
        self._settle()

    def rise(self, bonus: int) -> None:
        self.codes = self.codes[SIZE:] + [SOLID] * SIZE
        self._under = [*self._under[SIZE:], *self._rising_row]
        self.frames.append(Frame("rise", self.board, bonus))
        self._settle()

    def _settle(self) -> None:
        while popping := tuple(due_cells(self.codes)):
            self._waves += 1
            cracked, revealed = self._hit(popping)
            points = len(popping) * isqrt(49 * self._waves**5)  # floor(7 k^2.5) a disc
            self.frames.append(Frame("wave", self.board, points, popping, cracked, revealed))
            self._fall(popping)
        if not any(self.codes):
            self.frames.append(Frame("clear", self.board, CLEAR_BONUS))

    def _hit(self, popping: tuple[int, ...]) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Crack and reveal the gray discs beside those that pop, and give their cells."""
        hits = Counter(other for cell in popping for other in _beside(cell))
        gray = sorted(cell for cell in hits if self.codes[cell] >= SOLID)
        cracked = tuple(cell for cell in gray if self.codes[cell] == SOLID and hits[cell] == 1)
        for cell in gray:
            if cell in cracked:
                self.codes[cell] = CRACKED
            elif isinstance(self._reveals, Hidden):
                self.codes[cell] = self._under[cell]
            else:
                self.codes[cell] = next(self._reveals)
        return cracked, tuple(cell for cell in gray if cell not in cracked)

    def _fall(self, gone: tuple[int, ...]) -> None:
        for hole in gone:  # from the top down, so the holes still to close stay where they are
            stack = slice(hole % SIZE, hole + 1, SIZE)
            for layer in (self.codes, self._under):
                layer[stack] = [EMPTY, *layer[stack][:-1]]
