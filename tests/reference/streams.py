"""Every source of chance: the game's streams, and the draws of the search and the rollouts."""

from itertools import count

MASK32, MASK64 = 2**32 - 1, 2**64 - 1
GAME_DISC_TAG, GAME_REVEAL_TAG = 0x4E455854, 0x5245564C
SEARCH_DISC_TAG, SEARCH_REVEAL_TAG = 0x44495343, 0x5245564C
SEARCH_SALT = 0xD7075EED


def mix32(x):
    """The lowbias32 hash of x modulo 2**32."""
    x &= MASK32
    x ^= x >> 16
    x = x * 0x7FEB352D & MASK32
    x ^= x >> 15
    x = x * 0x846CA68B & MASK32
    return x ^ x >> 16


def face(word):
    return 1 + 7 * word // 2**32


def mulberry32(z):
    while True:
        z = (z + 0x6D2B79F5) & MASK32
        a = (z ^ z >> 15) * (z | 1) & MASK32
        b = a ^ ((a + (a ^ a >> 7) * (a | 61)) & MASK32)
        yield b ^ b >> 14


def game_disc(seed, move):
    """The disc dropped on a move; moves count from 1."""
    return face(mix32(seed ^ move * 0x9E3779B9 ^ GAME_DISC_TAG))


def reveal_start(seed, move):
    return mix32(seed ^ move * 0x85EBCA6B ^ GAME_REVEAL_TAG)


def game_reveals(seed, move):
    """The endless values of the discs revealed during a move."""
    return map(face, mulberry32(reveal_start(seed, move)))


def draw(key, tag, event, scenario, strata):
    """The stratified draw: a value from 1 to 7. Events count from 1, scenarios from 0."""
    g = mix32(key ^ tag ^ event * 0x85EBCA6B)
    stratum = (scenario + g % strata) % strata
    offset = mix32(g ^ (scenario + 1) * 0x9E3779B9)
    return 1 + 7 * (stratum * 2**32 + offset) // (strata * 2**32)


def draws(key, tag, first_event, scenario, strata):
    return (draw(key, tag, event, scenario, strata) for event in count(first_event))


def node_key(board, disc, countdown, depth):
    """The key of a search node. The board must be canonical already."""
    f = 0x811C9DC5
    for byte in [*(int(cell) + 1 for cell in board), disc]:
        f = (f ^ byte) * 0x01000193 & MASK32
    return mix32(f ^ countdown ^ SEARCH_SALT ^ (depth + 1) * 0x85EBCA6B)


def position_hash(board, disc, countdown):
    """FNV-1a, then SplitMix64's output function. The board must be canonical already."""
    x = 0xCBF29CE484222325
    for byte in [*(int(cell) + 1 for cell in board), disc, countdown + 1]:
        x = (x ^ byte) * 0x100000001B3 & MASK64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK64
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK64
    return x ^ x >> 31


def panel_key(board, disc, countdown, tag):
    """The key of the tapes at one decision. The board must be canonical already."""
    x = position_hash(board, disc, countdown)
    return mix32((x & MASK32) ^ (x >> 32) ^ tag)
