"""Two policies of your own.

drop7 run candidate=python candidate.target=examples/my_policy.py:pick baseline=random
drop7 run -m candidate=python candidate.target=examples/my_policy.py:Match candidate.args.bonus=0,3
"""

import numpy as np

from drop7 import Position, Positions
from policies import Policy


def pick(position: Position) -> int:
    """The lowest column. The board is 49 cells in reading order, and "0" is an empty one."""
    return max(position.legal_columns, key=lambda column: position.board[column::7].count("0"))


class Match(Policy):
    """A low column, with a bonus where the disc pops as it lands. It sees a batch at a time."""

    def __init__(self, bonus: float = 3) -> None:
        self.bonus = bonus

    def choose(self, positions: Positions) -> np.ndarray:
        heights = positions.heights  # [position, column]
        pops = heights + 1 == positions.discs[:, None]
        return np.where(positions.legal, self.bonus * pops - heights, -np.inf).argmax(axis=1)
