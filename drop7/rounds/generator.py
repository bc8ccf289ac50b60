"""The generator of drop7-bench's standard rounds, which can be read at any place.

One Mulberry32 stream gives 2,000 discs and then 420 rows of seven. A longer tape goes on in
segments of the same layout, so that no value depends on the move cap.
"""

import numpy as np

from drop7.rules import SIZE
from drop7.streams import game_reveal

DISCS, ROWS = 2_000, 420
_SEGMENT = DISCS + ROWS * SIZE


def generated_discs(seeds: np.ndarray, played: np.ndarray) -> np.ndarray:
    """Return the visible disc of each of `seeds` after `played` moves. Both are uint32."""
    return game_reveal(seeds, played // DISCS * _SEGMENT + played % DISCS + 1)


def generated_rows(seeds: np.ndarray, rises: np.ndarray) -> np.ndarray:
    """Return [game, column]: the values under the row that each of `seeds` gets on a rise.

    `rises` numbers that rise. Rise 0 is the opening row.
    """
    before = rises // ROWS * _SEGMENT + DISCS + rises % ROWS * SIZE
    return game_reveal(seeds, before + np.arange(1, SIZE + 1, dtype=np.uint32)[:, None]).T
