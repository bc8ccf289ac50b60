"""Draws the positions of an audit from finished games."""

from typing import NamedTuple

import numpy as np

from drop7.replaying import replay
from drop7.streams import mix32
from experiments.config.schema import Config
from experiments.storage.rows import Rows


class Sample(NamedTuple):
    """Positions, each with the game and the move at which it arose.

    Attributes:
        packed: uint64[position, 4], as in `Positions`.
        seeds: uint32[position].
        moves: uint32[position], counted from 1.
    """

    packed: np.ndarray
    seeds: np.ndarray
    moves: np.ndarray

    def first(self, count: int) -> "Sample":
        """Return the first `count` positions, or all if there are fewer."""
        return Sample(*(each[:count] for each in self))


def shuffled_moves(games: Rows, config: Config) -> Sample:
    """Return the position before every move of the `games`, in an order hashed from seed and move.

    So the first so many are an even sample of all the moves, and a larger sample holds a smaller.
    """
    played = list(replay(games["seed"], games["columns"], config.rules, config.tape.source))
    packed = np.concatenate([move.positions.packed for move in played])
    seeds = np.concatenate([games["seed"][move.games] for move in played]).astype(np.uint32)
    moves = np.concatenate([np.full(len(move.games), move.number, np.uint32) for move in played])
    order = np.argsort(mix32(mix32(seeds) + moves), kind="stable")
    return Sample(packed[order], seeds[order], moves[order])
