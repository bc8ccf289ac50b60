"""Playing finished games again, move by move, from their seeds and columns."""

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
    """One move of each replayed game that lasted this long.

    Attributes:
        number: The move's number, counted from 1.
        games: The games' places among the seeds.
        positions: Their positions before the move.
        columns: uint8[game]: the columns played.
        draws: What chance brought. The same draws serve to try any other column with `engine.step`.
        made: The transition: the positions after the move, its points and its counts.
    """

    number: int
    games: np.ndarray
    positions: Positions
    columns: np.ndarray
    draws: Draws
    made: Step


def replay(
    seeds: ArrayLike, columns: Iterable[str], rules: Rules, tapes: Tapes = SEEDED
) -> Iterator[ReplayedMove]:
    """Play recorded games again, and yield each move of all of them together.

    Args:
        seeds: The games' seeds.
        columns: For each seed, a string with a digit for each move.
        rules: The rules that the games were played under.
        tapes: The source of discs and reveals that they were played on.

    Raises:
        IllegalMove: A string plays a full column, or goes on after its game has ended.
    """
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
        transition = step(positions, chosen, draws, rules)
        yield ReplayedMove(number, games, positions, chosen, draws, transition)
        positions, hidden = transition.positions, transition.hidden
        ended = transition.over | (number >= tapes.caps(playing, rules))
