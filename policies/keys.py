"""Hashes of positions. A policy's imagined futures depend on these, never on a game's seed."""

from typing import Any

import numpy as np

from drop7.board import PLANES, cell_codes, split
from drop7.compiling import helper, kernel
from drop7.lanes import LANES, SCALAR, Lanes, store
from drop7.rules import SIZE
from drop7.streams import EVENT_FACTOR, mix32
from drop7.tracing import program
from drop7.transposing import lane_rows, load_rows

# Several vectors at once, since a hash is one long chain of multiplications.
NODE_LANES = 1 if SCALAR else 4 * LANES
_SEARCH_SALT = 0xD7075EED
DISC_TAG = 0x44495343  # turns a node's key into that of its next discs


def _fnv1a(
    packed: Any, start: Any, last: Any, basis: Any, prime: int, lanes: int
) -> tuple[Lanes, Lanes]:
    """FNV-1a of the cell codes, each plus 1, and then the disc; and the countdown."""
    offsets = [row * PLANES for row in lane_rows(start, last, lanes)]
    planes, disc, countdown = split(load_rows(packed, offsets, PLANES))
    digest = basis
    for first_row in (0, 4):
        code_at = cell_codes([(plane >> 8 * first_row).astype(np.uint32) for plane in planes])
        for row in range(min(4, SIZE - first_row)):
            for column in range(SIZE):
                digest = (digest ^ (code_at(8 * row + column) + 1).astype(basis.dtype)) * prime
    return (digest ^ disc.astype(basis.dtype)) * prime, countdown.astype(basis.dtype)


@program()
def _node_keys(packed: Any, start: Any, last: Any, depth: Any, keys: Any) -> None:
    digest, countdown = _fnv1a(packed, start, last, np.uint32(0x811C9DC5), 0x01000193, NODE_LANES)
    level = (depth + 1).astype(np.uint32) * EVENT_FACTOR
    store(keys, start, mix32(digest ^ countdown ^ _SEARCH_SALT ^ level))


@kernel
def node_keys(packed: np.ndarray, depth: int) -> Any:
    """Hash `packed` canonical positions with `depth` drops to go into a search's uint32 keys."""
    keys = np.empty(len(packed) + NODE_LANES, np.uint32)
    fill_node_keys(packed, depth, keys)
    return keys[: len(packed)]


@helper
def fill_node_keys(packed: np.ndarray, depth: int, keys: np.ndarray) -> None:
    """Write the `node_keys` of `packed` at `depth` into `keys`, which needs NODE_LANES to spare."""
    for start in range(0, len(packed), NODE_LANES):
        _node_keys(packed, start, len(packed) - 1, depth, keys)


@program()
def _panel_keys(packed: Any, start: Any, last: Any, tag: Any, keys: Any) -> None:
    prime = 0x100000001B3
    digest, countdown = _fnv1a(packed, start, last, np.uint64(0xCBF29CE484222325), prime, LANES)
    x = (digest ^ countdown + 1) * prime
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9  # the output function of SplitMix64
    x = (x ^ x >> 27) * 0x94D049BB133111EB
    x = x ^ x >> 31
    store(keys, start, mix32((x ^ x >> 32).astype(np.uint32) ^ tag.astype(np.uint32)))


@kernel
def panel_keys(packed: np.ndarray, tag: int) -> Any:
    """Hash `packed` canonical positions and a `tag` into the uint32 keys of rollouts' tapes."""
    keys = np.empty(len(packed) + LANES, np.uint32)
    for start in range(0, len(packed), LANES):
        _panel_keys(packed, start, len(packed) - 1, tag, keys)
    return keys[: len(packed)]
