"""The centre-most legal column, and a random one."""

import numpy as np

from drop7.positions import Positions
from drop7.rules import SIZE
from drop7.streams import mix32
from policies.keys import node_keys
from policies.policy import CENTRE_FIRST, Policy

_MASKS = range(1 << SIZE)  # the tables below are indexed by the bits of the legal columns
_LEGAL = [[column for column in CENTRE_FIRST if mask >> column & 1] for mask in _MASKS]
_NTH_LEGAL = np.array([legal + [0] * (SIZE - len(legal)) for legal in _LEGAL], np.int8)


class Centre(Policy):
    """Plays the legal column that is nearest the centre."""

    def choose(self, positions: Positions) -> np.ndarray:
        """Return the first legal column in centre-first order, for each of the `positions`."""
        return _NTH_LEGAL[:, 0].take(positions.legal_bits)


class Random(Policy):
    """Plays a uniformly random legal column. A hash of the position picks it, so it repeats.

    Args:
        salt: Another salt gives another random policy.
    """

    def __init__(self, salt: int) -> None:
        self._salt = salt

    def choose(self, positions: Positions) -> np.ndarray:
        """Return a random legal column for each of the `positions`."""
        legal = positions.legal_bits
        words = mix32(node_keys(positions.packed, 0) ^ self._salt).astype(np.int64)
        return _NTH_LEGAL[legal, words * np.bitwise_count(legal) >> 32]
