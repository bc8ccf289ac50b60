"""The field's checksum of a game, by which two programs can tell that they played the same one."""

import hashlib

from drop7.replaying import replay
from drop7.rules import Rules
from drop7.tapes import SEEDED, Tapes


def checksum(seed: int, columns: str, rules: Rules, tapes: Tapes = SEEDED) -> str:
    """`columns` has a digit for each move, as in `GameResults`."""
    moves = "|".join(
        f"{move.columns[0]}:{move.made.points[0]}:{move.made.positions.boards[0]}"
        for move in replay([seed], [columns], rules, tapes)
    )
    return hashlib.sha256(moves.encode()).hexdigest()[:16]
