"""The random streams, as lane programs on uint32. Every value is a pure function of its key."""

import numpy as np

from drop7.lanes import Lanes
from drop7.rules import SIZE

MOVE_FACTOR = 0x9E3779B9
EVENT_FACTOR = 0x85EBCA6B
NEXT_DISC_TAG = 0x4E455854
REVEAL_TAG = 0x5245564C


def mix32(x: Lanes) -> Lanes:
    """The public-domain hash lowbias32."""
    x = (x ^ x >> 16) * 0x7FEB352D
    x = (x ^ x >> 15) * 0x846CA68B
    return x ^ x >> 16


def _high_word(a: Lanes, b: Lanes) -> Lanes:
    return (a.astype(np.uint64) * b.astype(np.uint64) >> 32).astype(np.uint32)


def face(word: Lanes) -> Lanes:
    """A value from 1 to 7."""
    return _high_word(word, np.uint32(SIZE)) + 1


def game_disc(seed: Lanes, move: Lanes) -> Lanes:
    """The disc dropped on a move, counted from 1."""
    return face(mix32(seed ^ move * MOVE_FACTOR ^ NEXT_DISC_TAG))


def game_reveal_key(seed: Lanes, move: Lanes) -> Lanes:
    return mix32(seed ^ move * EVENT_FACTOR ^ REVEAL_TAG)


def game_reveal(key: Lanes, ordinal: Lanes) -> Lanes:
    """A move's revealed values, counted from 1: the public-domain generator Mulberry32."""
    z = key + ordinal * 0x6D2B79F5
    a = (z ^ z >> 15) * (z | 1)
    b = a ^ (a + (a ^ a >> 7) * (a | 61))
    return face(b ^ b >> 14)


def inverse_of(strata: Lanes) -> Lanes:
    """Vectors have no integer division, so they multiply by this. Exact to `rules.MAX_STRATA`."""
    return 0xFFFFFFFF // strata.astype(np.uint32)


def stratified(key: Lanes, event: Lanes, scenario: Lanes, strata: Lanes, inverse: Lanes) -> Lanes:
    """A value from 1 to 7. Over the scenarios, an event takes one from each of `strata` slices."""
    return stratified_value(
        *stratified_event(key, event, strata, inverse), scenario, strata, inverse
    )


def stratified_event(
    key: Lanes, event: Lanes, strata: Lanes, inverse: Lanes
) -> tuple[Lanes, Lanes]:
    """What an event's scenarios share: a random word, and the stratum of scenario 0."""
    word = mix32(key ^ event * EVENT_FACTOR)
    quotient = _high_word(word, inverse)  # 0 or 1 short
    return word, _wrapped(word - quotient * strata, strata)


def stratified_value(
    word: Lanes, first: Lanes, scenario: Lanes, strata: Lanes, inverse: Lanes
) -> Lanes:
    offset = mix32(word ^ (scenario + 1) * MOVE_FACTOR)
    # (n + 1) * inverse / 2**32 lies in [n / strata, (n + 1) / strata), so its floor is n // strata.
    return _high_word(_wrapped(first + scenario, strata) * SIZE + face(offset), inverse) + 1


def _wrapped(number: Lanes, strata: Lanes) -> Lanes:
    """number % strata, below 2 * strata: a negative difference wraps around and loses."""
    return np.minimum(number, number - strata)
