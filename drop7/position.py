"""One position, for people to read and type. Policies and the engine use `Positions` batches."""

from __future__ import annotations

from dataclasses import dataclass

from drop7.errors import IllegalMove, check_whole
from drop7.notation import OPENING, format_board, parse_board
from drop7.rules import DROPS_PER_RISE, SIZE, Rules


@dataclass(frozen=True)
class Position:
    """All that a player sees: the board, the disc to drop and the countdown.

    For example, `Position("0030000/8888888", disc=4, countdown=5)`.

    Attributes:
        board: The 49 cell codes in reading order: 0 is empty, 1 to 7 are numbered discs, 8 is a
            solid gray disc and 9 a cracked one. It may be given with slashes between rows, and
            without its empty top rows.
        disc: The disc about to be dropped, from 1 to 7.
        countdown: The drops left before the next row rises, from 1 to 5.
    """

    board: str
    disc: int
    countdown: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "board", parse_board(self.board))
        check_whole("disc", self.disc, 1, SIZE)
        check_whole("countdown", self.countdown, 1, DROPS_PER_RISE)

    def __str__(self) -> str:
        return f"{format_board(self.board)} disc {self.disc} countdown {self.countdown}"

    @classmethod
    def parse(cls, text: str) -> Position:
        """Read a position from `text` as `str` writes it: `"8888888 disc 4 countdown 5"`."""
        words = text.split()
        if words[-4::2] != ["disc", "countdown"] or not "".join(words[-3::2]).isdecimal():
            raise ValueError(f"a position reads like '8888888 disc 4 countdown 5', not {text!r}")
        return cls(" ".join(words[:-4]), int(words[-3]), int(words[-1]))

    @classmethod
    def opening(cls, seed: int) -> Position:
        """Return the first position of the game with this `seed`."""
        from drop7.draws import game_discs

        return cls(OPENING, int(game_discs(*_one_move(seed, 1))[0]), DROPS_PER_RISE)

    @property
    def legal_columns(self) -> tuple[int, ...]:
        """The columns that are not full, counted from 0 on the left."""
        return tuple(column for column in range(SIZE) if self.board[column] == "0")

    def play(
        self, column: int, *, seed: int, move: int, rules: Rules | None = None
    ) -> tuple[Position | None, int]:
        """Play one move, with the next disc and the reveals of a seeded game.

        Args:
            column: Where to drop the disc, from 0 to 6.
            seed: The game's seed.
            move: The number of this move in that game, counted from 1.
            rules: By default, the standard rules.

        Returns:
            The next position, or None if the game is over; and the points scored.

        Raises:
            IllegalMove: The column is full or off the board.
        """
        from drop7.draws import game_draws
        from drop7.engine import step
        from drop7.positions import Positions

        if column not in self.legal_columns:
            raise IllegalMove(f"column {column!r} cannot be played on {self}")
        draws = game_draws(*_one_move(seed, move))
        transition = step(Positions.of([self]), [column], draws, rules or Rules())
        return None if transition.over[0] else transition.positions[0], int(transition.points[0])


def _one_move(seed: int, move: int) -> tuple[list[int], list[int]]:
    check_whole("seed", seed, 0, 2**32 - 1)
    check_whole("move", move, 1, 2**32 - 2)
    return [seed], [move]
