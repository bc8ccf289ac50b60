"""The weights of one network, in the form that inference reads. `shape` has the formula."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np


class Network(NamedTuple):
    table: np.ndarray  # int16[ROWS, width]
    dense: np.ndarray  # int16[width / 2, 2, HIDDEN, 2]: by pair of units, E or O, row, unit
    skip: np.ndarray  # int16[width]
    top: np.ndarray  # float32[2 * HIDDEN + 1]: bias, head, offset


def to_arrays(networks: Sequence[Network]) -> dict[str, Any]:
    """For an archive: each field by its name, with a row for each network."""
    return dict(zip(Network._fields, zip(*networks, strict=True), strict=True))


def from_arrays(archive: Mapping[str, np.ndarray]) -> list[Network]:
    arrays = (np.ascontiguousarray(archive[name]) for name in Network._fields)
    return [Network(*each) for each in zip(*arrays, strict=True)]
