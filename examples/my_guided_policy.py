"""A policy that values its columns, and one that is given other policies.

drop7 run candidate=rollout candidate.candidates=3 candidate.shortlist=python \\
    candidate.shortlist.target=examples/my_guided_policy.py:room
drop7 run candidate=python candidate.target=examples/my_guided_policy.py:Careful \\
    candidate.policies.quick=learned candidate.policies.slow=rollout
"""

import numpy as np

from drop7 import Position, Positions
from policies import Policy


def room(position: Position) -> list[int]:
    """Value each of the 7 columns by its empty cells. The best legal one is played."""
    return [position.board[column::7].count("0") for column in range(7)]


class Careful(Policy):
    """Asks the `slow` policy on the move before a rise, and the `quick` one otherwise."""

    def __init__(self, quick: Policy, slow: Policy) -> None:
        self.quick, self.slow = quick, slow

    def choose(self, positions: Positions) -> np.ndarray:
        columns, urgent = self.quick.choose(positions), positions.countdowns == 1
        columns[urgent] = self.slow.choose(positions[urgent])
        return columns
