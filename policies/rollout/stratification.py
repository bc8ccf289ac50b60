"""Stratified tapes: blocks of 1, 7, 49 or 343 tapes that share out the discs evenly.

Write a tape's place in its block in base 7. Each event (a disc, a hidden value) has a direction
and a random shift, and its value is the shift plus the direction's dot product with those digits,
modulo 7. The shifts are independent, so any one tape is a fair future, and blocks are independent
of each other. Within a block every event takes each value equally often, and two events with
different directions take each pair of values equally often. The first discs get the axes as their
directions, so 49 tapes hold every pair of the next two discs once, and 343 every triple.
"""

from functools import cache
from itertools import product
from typing import Any

import numpy as np

from drop7.bits import first_bit
from drop7.board import PLANES
from drop7.compiling import kernel
from drop7.lanes import load
from drop7.rules import SIZE
from drop7.streams import EVENT_FACTOR, face, mix32
from drop7.tracing import program
from policies.rollout.settings import BLOCK_SIZES


@cache
def _design(size: int) -> tuple[np.ndarray, int]:
    """uint8[direction, place]: the dot products, axes first; and the number of axes."""
    axes = BLOCK_SIZES.index(size)
    digits = np.array(list(product(range(SIZE), repeat=axes)), np.int64).reshape(size, axes)
    directions = [each for each in digits if next(filter(None, each), 0) == 1] or [digits[0]]
    directions.sort(key=np.count_nonzero)
    return (np.array(directions) @ digits.T % SIZE).astype(np.uint8), axes


def block_values(
    keys: np.ndarray, places: np.ndarray, size: int, first_event: int, events: int
) -> np.ndarray:
    """Draw uint8[tape, event]: values from 1 to 7 for consecutive events.

    Args:
        keys: uint32[tape]: the random key of each tape's block.
        places: Each tape's place in its block.
        size: Tapes in a block.
        first_event: The number of the first event.
        events: How many events to draw.
    """
    return _values(keys, places, *_design(size), first_event, events)


def covered_values(
    keys: np.ndarray, places: np.ndarray, size: int, first_event: int, grays: np.ndarray
) -> np.ndarray:
    """Draw a value under each gray disc, as the bit planes uint64[tape, 4].

    `grays` has a bit for each gray disc, and that bit's index is added to `first_event`. The other
    arguments are those of `block_values`.
    """
    return _covered(keys, places, *_design(size), first_event, grays.view(np.int64))


@program(returns=np.uint8)
def _value(
    key: Any, place: Any, design: Any, directions: Any, size: Any, axes: Any, event: Any
) -> Any:
    word = mix32(key ^ (event + 1).astype(np.uint32) * EVENT_FACTOR)
    drawn = (word & 0xFFFF).astype(np.int64) * directions >> 16  # `face` reads the upper bits
    along = load(design, np.where(event < axes, event, drawn) * size + place.astype(np.int64))
    value = face(word).astype(np.uint8) + along
    return np.where(value > SIZE, value - SIZE, value)


@kernel
def _values(
    keys: np.ndarray, places: np.ndarray, design: np.ndarray, axes: int, first: int, events: int
) -> Any:
    values, (directions, size) = np.empty((len(keys), events), np.uint8), design.shape
    for tape in range(len(keys)):
        for event in range(events):
            values[tape, event] = _value(
                keys[tape], places[tape], design, directions, size, axes, first + event
            )
    return values


@kernel
def _covered(
    keys: np.ndarray,
    places: np.ndarray,
    design: np.ndarray,
    axes: int,
    first: int,
    grays: np.ndarray,
) -> Any:
    planes, (directions, size) = np.zeros((len(keys), PLANES), np.int64), design.shape
    for tape in range(len(keys)):
        cells = grays[tape]
        while cells:
            cell, cells = np.int64(first_bit(cells)), cells & cells - 1
            value = _value(keys[tape], places[tape], design, directions, size, axes, first + cell)
            for plane in range(3):
                planes[tape, plane] |= (np.int64(value) >> plane & 1) << cell
    return planes.view(np.uint64)
