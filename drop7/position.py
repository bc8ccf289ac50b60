"""One position, for people. Policies and the engine work on batches: see `positions`."""

from __future__ import annotations

from dataclasses import dataclass

from drop7.errors import IllegalMove, check_whole
from drop7.notation import OPENING, format_board, parse_board
from drop7.rules import DROPS_PER_RISE, SIZE, Rules


@dataclass(frozen=True)
class Position:
    """All that a player sees. `board` may be typed as in `"0030000/8888888"`."""

    board: str  # 49 cell codes in reading order
    disc: int  # the one about to be dropped
    countdown: int  # drops left before the next rise

    def __post_init__(self) -> None:
        object.__setattr__(self, "board", parse_board(self.board))
        check_whole("disc", self.disc, 1, SIZE)
        check_whole("countdown", self.countdown, 1, DROPS_PER_RISE)

    def __str__(self) -> str:
        return f"{format_board(self.board)} disc {self.disc} countdown {self.countdown}"

    @classmethod
    def parse(cls, text: str) -> Position:
        """The inverse of `str`."""
        words = text.split()
        if words[-4::2] != ["disc", "countdown"] or not "".join(words[-3::2]).isdecimal():
            raise ValueError(f"a position reads like '8888888 disc 4 countdown 5', not {text!r}")
        return cls(" ".join(words[:-4]), int(words[-3]), int(words[-1]))

    @classmethod
    def opening(cls, seed: int) -> Position:
        """How the game with this seed starts."""
        from drop7.draws import game_discs

        return cls(OPENING, int(game_discs(*_one_move(seed, 1))[0]), DROPS_PER_RISE)

    @property
    def legal_columns(self) -> tuple[int, ...]:
        return tuple(column for column in range(SIZE) if self.board[column] == "0")

    def play(
        self, column: int, *, seed: int, move: int, rules: Rules | None = None
    ) -> tuple[Position | None, int]:
        """The next position (None if the game is over) and the points scored.

        Chance falls as on move number `move`, counted from 1, of the game with this seed.
        """
        from drop7.draws import game_draws
        from drop7.engine import step
        from drop7.positions import Positions

        if column not in self.legal_columns:
            raise IllegalMove(f"column {column!r} cannot be played on {self}")
        draws = game_draws(*_one_move(seed, move))
        made = step(Positions.of([self]), [column], draws, rules or Rules())
        return None if made.over[0] else made.positions[0], int(made.points[0])


def _one_move(seed: int, move: int) -> tuple[list[int], list[int]]:
    check_whole("seed", seed, 0, 2**32 - 1)
    check_whole("move", move, 1, 2**32 - 2)
    return [seed], [move]
