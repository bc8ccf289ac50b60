"""The weights of one network, in the form that inference reads. `shape` has the formula."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

CACHE_LINE, _HUGE_PAGE = 64, 2 << 20


class Network(NamedTuple):
    """The weights of one value network, in fixed point as inference reads them.

    Attributes:
        table: int16[ROWS, width]: the first layer.
        dense: int16[width / 2, 2, HIDDEN, 2]: the second, by pair of units, E or O, row and unit.
        skip: int16[width]: from the first layer straight to the output.
        top: float32[2 * HIDDEN + 1]: the bias, the head and the offset.
    """

    table: np.ndarray
    dense: np.ndarray
    skip: np.ndarray
    top: np.ndarray


def aligned(array: np.ndarray) -> np.ndarray:
    """Return `array`, or a copy of it, placed so that no vector straddles two cache lines.

    A large copy also starts on a huge page, which NumPy asks the system for.
    """
    if array.flags.c_contiguous and array.ctypes.data % CACHE_LINE == 0:
        return array
    boundary = _HUGE_PAGE if 2 * array.nbytes > _HUGE_PAGE else CACHE_LINE
    room = np.empty(array.nbytes + 2 * boundary, np.uint8)
    copy = np.ndarray(array.shape, array.dtype, room, -room.ctypes.data % boundary)
    copy[...] = array
    return copy


def to_arrays(networks: Sequence[Network]) -> dict[str, Any]:
    """Arrange `networks` for an archive: each field by its name, with a row for each network."""
    return dict(zip(Network._fields, zip(*networks, strict=True), strict=True))


def from_arrays(archive: Mapping[str, np.ndarray]) -> list[Network]:
    """Read the networks from an `archive` that `to_arrays` arranged."""
    arrays = (archive[name] for name in Network._fields)
    return [Network(*map(aligned, each)) for each in zip(*arrays, strict=True)]
