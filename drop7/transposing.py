"""Moving boards between memory, where each is a row, and lane programs, where each is a lane.

Both directions move 16 bytes at a time and shuffle only within 16 bytes, which every CPU does fast.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from drop7.lanes import LANES, Lanes, load, store


def lane_rows(start: Any, last: Any, lanes: int = LANES) -> list[Any]:
    """Number `lanes` rows from `start` on. Lanes past `last` repeat it, which does no harm."""
    return [np.minimum(start + lane, last) for lane in range(lanes)]


def _transposed(vectors: list[Lanes]) -> list[Lanes]:
    """Transpose every 16-byte square across these vectors, by perfect shuffles."""
    side, lanes = len(vectors), len(vectors[0])
    lane = np.arange(lanes)
    low = lane // side * side + lane % side // 2 + lane % 2 * lanes
    for _ in range(side.bit_length() - 1):
        pairs = [np.concatenate([vectors[i], vectors[i + side // 2]]) for i in range(side // 2)]
        vectors = [pair[order] for pair in pairs for order in (low, low + side // 2)]
    return vectors


def load_rows(
    array: Any, offsets: Sequence[Any], words: int, dtype: Any = np.uint64
) -> list[Lanes]:
    """Read an even number of `words` at each of the `offsets` of `array`.

    Returns:
        A vector for each `dtype` field of those words, with a lane for each offset.
    """
    if len(offsets) == 1:
        return [load(array, offsets[0] + word, 1) for word in range(words)]
    side = 16 // np.dtype(dtype).itemsize
    fields: list[Lanes] = []
    for word in range(0, words, 2):
        pieces = [load(array, offset + word, 2).view(dtype) for offset in offsets]
        fields += _transposed([np.concatenate(pieces[i::side]) for i in range(side)])
    return fields


def store_rows(array: Any, offsets: Sequence[Any], fields: Sequence[Lanes]) -> None:
    """Write an even number of uint64 `fields` to `array` at `offsets`: undoes `load_rows`."""
    if len(offsets) == 1:
        for word, field in enumerate(fields):
            store(array, offsets[0] + word, field)
        return
    for word in range(0, len(fields), 2):
        halves = _transposed(list(fields[word : word + 2]))
        for lane, offset in enumerate(offsets):
            first = lane - lane % 2
            store(array, offset + word, halves[lane % 2][[first, first + 1]])
