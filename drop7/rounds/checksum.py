"""drop7-bench's checksum of a game, which shows whether two programs played the same one."""

import hashlib

from drop7.replaying import replay
from drop7.rules import Rules
from drop7.tapes import SEEDED, Tapes


def checksum(seed: int, columns: str, rules: Rules, tapes: Tapes = SEEDED) -> str:
    """Return 16 hex digits that identify a game's columns, points and boards.

    Args:
        seed: The game's seed.
        columns: A digit for each move, as in `GameResults`.
        rules: The rules that it was played under.
        tapes: The source of discs and reveals that it was played on.
    """
    moves = "|".join(
        f"{move.columns[0]}:{move.made.points[0]}:{move.made.positions.boards[0]}"
        for move in replay([seed], [columns], rules, tapes)
    )
    return hashlib.sha256(moves.encode()).hexdigest()[:16]
