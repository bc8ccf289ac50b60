"""The weights of one network, in the form that inference reads. `shape` has the formula."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np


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


def to_arrays(networks: Sequence[Network]) -> dict[str, Any]:
    """Arrange `networks` for an archive: each field by its name, with a row for each network."""
    return dict(zip(Network._fields, zip(*networks, strict=True), strict=True))


def from_arrays(archive: Mapping[str, np.ndarray]) -> list[Network]:
    """Read the networks from an `archive` that `to_arrays` arranged."""
    arrays = (np.ascontiguousarray(archive[name]) for name in Network._fields)
    return [Network(*each) for each in zip(*arrays, strict=True)]
