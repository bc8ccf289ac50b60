"""A network's weights, arranged for a batch to go through them one *band* of units at a time.

The first layer mostly waits for memory. A band of a row is a fraction of it, so more of the rows in
use stay in the CPU's caches. Units never mix in the first layer, so no sum changes.
"""

import weakref

import numpy as np

from drop7.lanes import VECTOR_BYTES
from policies.learned.features import FUSED_CODES, with_fused_rows
from policies.learned.network import Network, aligned
from policies.learned.shape import CELLS, CODES, UNITS_AT_ONCE

BAND = 2 * UNITS_AT_ONCE if VECTOR_BYTES == 64 else UNITS_AT_ONCE  # units that registers can hold
BAND_ROWS = FUSED_CODES * CELLS

_tables: dict[int, np.ndarray] = {}  # by the id of the original, for as long as that lives


def in_bands(network: Network) -> tuple[np.ndarray, ...]:
    """Return the arrays of a `network`, with its table as int16[band, BAND_ROWS, unit].

    Units of zeros fill up the last band, and add nothing. All the evaluators of one network share
    that table.
    """
    table, dense, skip, top = network
    spare = -len(skip) % BAND
    if id(table) not in _tables:
        filled = with_fused_rows(np.pad(table, [(0, 0), (0, spare)]).reshape(CODES, CELLS, -1))
        _tables[id(table)] = aligned(filled.reshape(BAND_ROWS, -1, BAND).swapaxes(0, 1))
        weakref.finalize(table, _tables.pop, id(table), None)
    dense, skip = np.pad(dense, [(0, spare // 2), *[(0, 0)] * 3]), np.pad(skip, (0, spare))
    return _tables[id(table)], *map(aligned, (dense, skip, top))
