"""Bit instructions for scalar kernels."""

from typing import Any

import numpy as np

from drop7.lanes import lowest_bit
from drop7.tracing import program


@program(returns=np.int64)
def count_bits(bits: Any) -> Any:
    """Count the bits that are set in `bits`."""
    return np.bitwise_count(bits)


@program(returns=np.uint8)
def first_bit(bits: Any) -> Any:
    """Return the lowest bit set in `bits`. On a board, that is the first cell in reading order."""
    return lowest_bit(bits)
