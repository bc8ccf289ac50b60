"""Bit instructions for scalar kernels."""

from typing import Any

import numpy as np

from drop7.lanes import lowest_bit
from drop7.tracing import program


@program(returns=np.int64)
def count_bits(bits: Any) -> Any:
    return np.bitwise_count(bits)


@program(returns=np.uint8)
def first_bit(bits: Any) -> Any:
    """The lowest that is set: on a board, the first cell in reading order."""
    return lowest_bit(bits)
