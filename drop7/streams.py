"""The random streams, as lane programs on uint32. Every value is a pure function of its key."""

import numpy as np

from drop7.lanes import Lanes, when
from drop7.rules import SIZE

MOVE_FACTOR = 0x9E3779B9
EVENT_FACTOR = 0x85EBCA6B
NEXT_DISC_TAG = 0x4E455854
REVEAL_TAG = 0x5245564C


def mix32(x: Lanes) -> Lanes:
    """Scramble the 32-bit words `x` with the public-domain hash lowbias32."""
    x = (x ^ x >> 16) * 0x7FEB352D
    x = (x ^ x >> 15) * 0x846CA68B
    return x ^ x >> 16


def _high_word(a: Lanes, b: Lanes) -> Lanes:
    return (a.astype(np.uint64) * b.astype(np.uint64) >> 32).astype(np.uint32)


def face(word: Lanes) -> Lanes:
    """Map a random 32-bit `word` to a value from 1 to 7."""
    return _high_word(word, np.uint32(SIZE)) + 1


def game_disc(seed: Lanes, move: Lanes) -> Lanes:
    """Return the disc that the game with this `seed` drops on a `move`, counted from 1."""
    return face(mix32(seed ^ move * MOVE_FACTOR ^ NEXT_DISC_TAG))


def game_reveal_key(seed: Lanes, move: Lanes) -> Lanes:
    """Return the key of the reveals of one `move` in the game with this `seed`."""
    return mix32(seed ^ move * EVENT_FACTOR ^ REVEAL_TAG)


def game_reveal(key: Lanes, ordinal: Lanes) -> Lanes:
    """Return reveal number `ordinal`, from 1, under a `key`, by the public-domain Mulberry32."""
    z = key + ordinal * 0x6D2B79F5
    a = (z ^ z >> 15) * (z | 1)
    b = a ^ (a + (a ^ a >> 7) * (a | 61))
    return face(b ^ b >> 14)


def inverse_of(strata: Lanes) -> Lanes:
    """Return the factor that stands in for a division by `strata`, which vectors lack.

    It is exact up to `rules.MAX_STRATA`.
    """
    return 0xFFFFFFFF // strata.astype(np.uint32)


def stratified(key: Lanes, event: Lanes, scenario: Lanes, strata: Lanes, inverse: Lanes) -> Lanes:
    """Draw a value from 1 to 7 so that the scenarios of one event cover that range evenly.

    Args:
        key: The random key of the imagined future.
        event: Which of that future's draws this is, counted from 1.
        scenario: From 0 to `strata - 1`. Each takes its value from a different slice of the range.
        strata: How many slices there are.
        inverse: `inverse_of(strata)`.
    """
    word, first = stratified_event(key, event, strata, inverse)
    return stratified_value(word, first, scenario, strata, inverse)


def stratified_event(
    key: Lanes, event: Lanes, strata: Lanes, inverse: Lanes
) -> tuple[Lanes, Lanes]:
    """Do the part of `stratified` that all scenarios share: a word, and scenario 0's slice."""
    word = mix32(key ^ event * EVENT_FACTOR)
    quotient = _high_word(word, inverse)  # 0 or 1 short
    return word, _wrapped(word - quotient * strata, strata)


def stratified_value(
    word: Lanes, first: Lanes, scenario: Lanes, strata: Lanes, inverse: Lanes
) -> Lanes:
    """Finish `stratified` for one `scenario`, from the `word` and `first` of its event."""

    def draw_offset(_: Lanes) -> list[Lanes]:
        return [face(mix32(word ^ (scenario + 1) * MOVE_FACTOR))]

    # If the strata are a multiple of 7, each lies within one value, so any offset gives the same.
    [offset] = when(strata // SIZE * SIZE != strata, draw_offset, np.zeros_like(word) + 1)
    # (n + 1) * inverse / 2**32 lies in [n / strata, (n + 1) / strata), so its floor is n // strata.
    return _high_word(_wrapped(first + scenario, strata) * SIZE + offset, inverse) + 1


def _wrapped(number: Lanes, strata: Lanes) -> Lanes:
    """number % strata, below 2 * strata: a negative difference wraps around and loses."""
    return np.minimum(number, number - strata)
