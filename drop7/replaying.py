"""Finished games, played again move by move from their seeds and columns."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from drop7.draws import Draws
from drop7.engine import Step, step
from drop7.errors import IllegalMove
from drop7.positions import Positions
from drop7.rules import Rules
from drop7.tapes import SEEDED, Tapes, as_seeds, hidden_of


class ReplayedMove(NamedTuple):
    """One move of each game that lasted this long."""

    number: int  # from 1
    games: np.ndarray  # their places among the seeds
    positions: Positions  # before the move
    columns: np.ndarray  # uint8
    draws: Draws  # `step` leaves them as they are, so they serve for any other column too
    made: Step


def replay(
    seeds: ArrayLike, columns: Iterable[str], rules: Rules, tapes: Tapes = SEEDED
) -> Iterator[ReplayedMove]:
    """`columns` has a string of digits for each seed. Raises `IllegalMove` if one is no game."""
    seeds, texts = as_seeds(seeds), np.array(list(columns), "S")
    if len(texts) != len(seeds):
        raise ValueError(f"{len(texts)} strings of columns for {len(seeds)} seeds")
    positions, hidden = tapes.opening(seeds)
    games, ended = np.arange(len(seeds)), np.zeros(len(seeds), bool)
    for number, digits in enumerate(texts[:, None].view(np.uint8).T, 1):
        if not len(kept := np.flatnonzero(digits[games])):  # shorter texts are padded with zeros
            return
        if ended[kept].any():
            seed = seeds[games[kept][ended[kept].argmax()]]
            raise IllegalMove(f"seed 0x{seed:08x}, move {number}: the game has already ended")
        games, positions, hidden = games[kept], positions[kept], hidden_of(hidden, kept)
        chosen, playing = digits[games] - ord("0"), seeds[games]
        draws = tapes.draws(playing, np.full(len(games), number, np.uint32), hidden)
        made = step(positions, chosen, draws, rules)
        yield ReplayedMove(number, games, positions, chosen, draws, made)
        positions, hidden = made.positions, made.hidden
        ended = made.over | (number >= tapes.caps(playing, rules))
