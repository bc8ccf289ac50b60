"""What chance brings to one move of a batch, from each of the three sources of draws."""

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
    source: int
    next_discs: np.ndarray  # uint8[position]
    keys: np.ndarray = field(default_factory=lambda: _NONE)  # uint32[position], of the reveals
    scenarios: np.ndarray = field(default_factory=lambda: _NONE)  # uint32[position]
    strata: int = 1
    events_before: int = 0
    # uint64[position, 4]: three planes of values, then the row that a rise would bring
    hidden: np.ndarray = field(default_factory=lambda: NO_HIDDEN)


def _words(values: ArrayLike) -> np.ndarray:
    return np.ascontiguousarray(values, np.uint32)


def game_discs(seeds: ArrayLike, moves: ArrayLike) -> np.ndarray:
    """The disc that each game drops on this move, counted from 1."""
    return game_draws(seeds, _words(moves) - 1).next_discs


def game_draws(seeds: ArrayLike, moves: ArrayLike) -> Draws:
    """The seeded tapes of real games, for each game's move number."""
    seeds, moves = _words(seeds), _words(moves)
    keys, next_discs = np.empty(len(seeds), np.uint32), np.empty(len(seeds), np.uint8)
    _game_draws(seeds, moves, keys, next_discs)
    return Draws(STREAM, next_discs, keys)


def stratified_draws(
    reveal_keys: ArrayLike, disc_keys: ArrayLike, scenarios: ArrayLike, strata: int, step: int
) -> Draws:
    """An imagined future: one scenario of `strata`, at a step counted from 0."""
    scenarios = _words(scenarios)
    next_discs = stratified_values(_words(disc_keys), step + 1, scenarios, strata)
    return Draws(
        STRATIFIED, next_discs, _words(reveal_keys), scenarios, strata, EVENTS_PER_STEP * step
    )


def hidden_draws(hidden: np.ndarray, rising_rows: ArrayLike, next_discs: ArrayLike) -> Draws:
    """Values fixed under each gray disc; `rising_rows[position, column]` serves if it rises."""
    bits = np.asarray(rising_rows, np.uint8)[:, None] >> np.arange(3, dtype=np.uint8)[:, None] & 1
    hidden = hidden.copy()
    hidden.view(np.uint8)[:, 24:27] = np.packbits(bits[..., :SIZE], 2, bitorder="little")[..., 0]
    return Draws(HIDDEN, np.ascontiguousarray(next_discs, np.uint8), hidden=hidden)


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
    """uint8[key]: the value of one event under each key, in that key's scenario."""
    values = np.empty(len(keys), np.uint8)
    slices, inverse = np.uint32(strata), _inverse_of(strata)
    for row in range(len(keys)):
        values[row] = _stratified(keys[row], np.uint32(event), scenarios[row], slices, inverse)
    return values


@helper
def fill_stratified_table(keys: np.ndarray, tag: int, values: np.ndarray) -> None:
    """Fill uint8[scenario, key] with the first value under each tagged key, in every scenario."""
    first, slices, inverse = np.uint32(1), np.uint32(len(values)), _inverse_of(len(values))
    for scenario in range(len(values)):
        for row in range(len(keys)):
            key = np.uint32(keys[row] ^ tag)
            values[scenario, row] = _stratified(key, first, np.uint32(scenario), slices, inverse)
