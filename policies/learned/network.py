"""The weights of one network, in the form that inference reads. `shape` has the formula."""

from typing import NamedTuple

import numpy as np


class Network(NamedTuple):
    table: np.ndarray  # int16[ROWS, width]
    dense: np.ndarray  # int16[width / 2, 2, HIDDEN, 2]: by pair of units, E or O, row, unit
    skip: np.ndarray  # int16[width]
    top: np.ndarray  # float32[2 * HIDDEN + 1]: bias, head, offset
