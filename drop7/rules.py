"""The constants of five-drop Drop7, and the two rules that published results vary."""

from dataclasses import dataclass

from drop7.errors import check_whole

SIZE = 7  # columns, rows, and values of a numbered disc
EMPTY, SOLID, CRACKED = 0, 8, 9  # cell codes; 1 to 7 are numbered discs
DROPS_PER_RISE = 5
CLEAR_BONUS = 70_000
MAX_STRATA = 16_384  # of a draw: `streams.stratified` divides exactly while 7 * strata**2 < 2**32


@dataclass(frozen=True)
class Rules:
    """The two rules that can be changed.

    Attributes:
        level_bonus: Points for each rise of a new row.
        max_moves: The move cap. A game that reaches it is stopped, and is reported as censored.
    """

    level_bonus: int = 17_000
    max_moves: int = 2_000

    def __post_init__(self) -> None:
        check_whole("level_bonus", self.level_bonus, 0, 1_000_000_000)
        check_whole("max_moves", self.max_moves, 1, 1_000_000)
