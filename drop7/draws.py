"""The random part of a move: the next disc, and the values that gray discs reveal.

There are three sources: the seeded stream of a real game, the stratified draws of an imagined
future, and values that lie hidden under the gray discs.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from drop7 import streams
from drop7.board import PLANES
from drop7.compiling import helper, kernel, lean_kernel
from drop7.rules import SIZE
from drop7.settling import HIDDEN, STRATIFIED, STREAM
from drop7.tracing import program

EVENTS_PER_STEP = 64  # more than one move can reveal
NO_HIDDEN = np.empty((0, PLANES), np.uint64)
_NONE = np.empty(0, np.uint32)


@dataclass(frozen=True, eq=False)
class Draws:
    """What chance brings to one move of each position in a batch. `engine.step` consumes it.

    Attributes:
        source: Where revealed values come from: `settling.STREAM`, `STRATIFIED` or `HIDDEN`.
        next_discs: uint8[position]: the visible disc after the move.
        keys: uint32[position]: the random key of the reveals. Not used by `HIDDEN`.
        scenarios: uint32[position]: which stratum each position takes, for `STRATIFIED`.
        strata: How many strata there are.
        events_before: How many reveal events earlier moves have used up under these keys.
        hidden: uint64[position, 4], for `HIDDEN`: three planes of values, then the row that a rise
            would bring.
    """

    source: int
    next_discs: np.ndarray
    keys: np.ndarray = field(default_factory=lambda: _NONE)
    scenarios: np.ndarray = field(default_factory=lambda: _NONE)
    strata: int = 1
    events_before: int = 0
    hidden: np.ndarray = field(default_factory=lambda: NO_HIDDEN)


def _words(values: ArrayLike) -> np.ndarray:
    return np.ascontiguousarray(values, np.uint32)


def game_discs(seeds: ArrayLike, moves: ArrayLike) -> np.ndarray:
    """Return the disc that the games with these `seeds` drop on these `moves`, counted from 1."""
    return game_draws(seeds, _words(moves) - 1).next_discs


def game_draws(seeds: ArrayLike, moves: ArrayLike) -> Draws:
    """Return the draws of the real games with these `seeds`, on these `moves`, counted from 1."""
    seeds, moves = _words(seeds), _words(moves)
    keys, next_discs = np.empty(len(seeds), np.uint32), np.empty(len(seeds), np.uint8)
    _game_draws(seeds, moves, keys, next_discs)
    return Draws(STREAM, next_discs, keys)


def stratified_draws(
    reveal_keys: ArrayLike, disc_keys: ArrayLike, scenarios: ArrayLike, strata: int, step: int
) -> Draws:
    """Return one move's draws from an imagined future.

    Args:
        reveal_keys: uint32[position]: the random key of the reveals.
        disc_keys: uint32[position]: the random key of the next discs.
        scenarios: Which stratum each position takes, from 0 to `strata - 1`.
        strata: How many scenarios share the values 1 to 7 out evenly.
        step: The move's number within that future, counted from 0.
    """
    scenarios = _words(scenarios)
    next_discs = stratified_values(_words(disc_keys), step + 1, scenarios, strata)
    events_before = EVENTS_PER_STEP * step
    return Draws(STRATIFIED, next_discs, _words(reveal_keys), scenarios, strata, events_before)


def hidden_draws(hidden: np.ndarray, rising_rows: ArrayLike, next_discs: ArrayLike) -> Draws:
    """Return one move's draws for games in which each gray disc already has its value.

    Args:
        hidden: uint64[position, 4]: planes of the values under the gray discs.
        rising_rows: [position, column]: the values under the new row, if this move brings a rise.
        next_discs: The visible disc after the move.
    """
    rows, hidden = np.ascontiguousarray(rising_rows, np.uint8), hidden.copy()
    if rows.ndim != 2 or len(rows) != len(hidden) or rows.shape[1] < SIZE:
        raise ValueError(f"rising rows of shape {rows.shape} for {len(hidden)} positions")
    _write_rising_rows(rows, hidden)
    return Draws(HIDDEN, np.ascontiguousarray(next_discs, np.uint8), hidden=hidden)


@lean_kernel
def _write_rising_rows(rows: np.ndarray, hidden: np.ndarray) -> None:
    """Pack each row into the last word of `hidden`: a byte for each of the three planes."""
    for position in range(len(rows)):
        word = np.int64(0)
        for column in range(SIZE):
            # The product puts bit p of the value at bit 8 p.
            word |= (np.int64(rows[position, column] & 7) * 0x4081 & 0x10101) << column
        hidden[position, PLANES - 1] = word


_game_disc = program(returns=np.uint8)(streams.game_disc)
_game_reveal_key = program(returns=np.uint32)(streams.game_reveal_key)
_stratified = program(returns=np.uint8)(streams.stratified)
_inverse_of = program(returns=np.uint32)(streams.inverse_of)


@lean_kernel
def _game_draws(
    seeds: np.ndarray, moves: np.ndarray, keys: np.ndarray, next_discs: np.ndarray
) -> None:
    for game in range(len(seeds)):
        keys[game] = _game_reveal_key(seeds[game], moves[game])
        next_discs[game] = _game_disc(seeds[game], np.uint32(moves[game] + 1))


@kernel
def stratified_values(keys: np.ndarray, event: int, scenarios: np.ndarray, strata: int) -> Any:
    """Draw uint8[key]: the value of one `event` under `keys`, in `scenarios` of `strata`."""
    values = np.empty(len(keys), np.uint8)
    slices, inverse = np.uint32(strata), _inverse_of(strata)
    for row in range(len(keys)):
        values[row] = _stratified(keys[row], np.uint32(event), scenarios[row], slices, inverse)
    return values


@helper
def fill_stratified_table(keys: np.ndarray, tag: int, values: np.ndarray) -> None:
    """Fill `values[scenario, key]` with the first draw under each of `keys`, mixed with `tag`."""
    first, slices, inverse = np.uint32(1), np.uint32(len(values)), _inverse_of(len(values))
    for scenario in range(len(values)):
        for row in range(len(keys)):
            key = np.uint32(keys[row] ^ tag)
            values[scenario, row] = _stratified(key, first, np.uint32(scenario), slices, inverse)
