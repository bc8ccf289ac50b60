"""The kernels at the top of a search: positions go in, and columns come out."""

import numpy as np

from drop7.compiling import lean_kernel
from drop7.merging import fill_canonical
from drop7.rules import SIZE
from policies.policy import CENTRE_FIRST
from policies.search.backup import ALL_COLUMNS

_FIRST = np.array([next((c for c in CENTRE_FIRST if m >> c & 1), 0) for m in range(128)], np.int8)


@lean_kernel
def plant(packed: np.ndarray, boards: np.ndarray, mirrored: np.ndarray, wanted: np.ndarray) -> None:
    """Write the `packed` roots to `boards` in canonical form, and mark all columns `wanted`.

    `mirrored` is filled with flags of the roots that were mirrored.
    """
    fill_canonical(packed, boards, mirrored)
    for root in range(len(packed)):
        wanted[0, root] = ALL_COLUMNS


@lean_kernel
def pick_columns(
    contenders: np.ndarray, mirrored: np.ndarray, wanted: np.ndarray, columns: np.ndarray
) -> int:
    """Fill `columns` with each root's first contender in centre-first order, on its real board.

    Where a root has several `contenders`, they become its `wanted` columns. Returns the number of
    such roots.
    """
    doubts = 0
    for root in range(len(columns)):
        close = contenders[0, root]
        columns[root] = SIZE - 1 - _FIRST[close] if mirrored[root] else _FIRST[close]
        wanted[0, root] = close if close & close - 1 else 0
        doubts += wanted[0, root] != 0
    return doubts
