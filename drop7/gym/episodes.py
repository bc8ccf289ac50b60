"""Holds the games of both Gymnasium environments: one game for each sub-environment.

`drop7.Games` drops a game as it ends. Here it stays, to be observed and then replaced.
"""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from drop7.draws import game_draws
from drop7.engine import step
from drop7.errors import IllegalMove
from drop7.positions import Positions
from drop7.rules import CRACKED, DROPS_PER_RISE, EMPTY, SIZE, Rules
from drop7.streams import mix32
from drop7.tapes import SEEDED, as_seeds

# Seeds that nobody named lie from here up, clear of all that the field has used or holds back.
FIRST_UNNAMED_SEED = 0xE0000000

# Indexed by the bits of the legal columns.
_MASKS = (np.arange(1 << SIZE)[:, None] >> np.arange(SIZE) & 1).astype(np.int8)
_LOWEST_LEGAL = _MASKS.argmax(axis=1)


def observation_space() -> spaces.Dict:
    """Return the space of one observation. Ranges start at 0, as some training libraries need."""
    return spaces.Dict(
        board=spaces.Box(EMPTY, CRACKED, (SIZE, SIZE), np.int8),
        countdown=spaces.Discrete(DROPS_PER_RISE + 1),
        disc=spaces.Discrete(SIZE + 1),
    )


class Episodes:
    """The current game of each sub-environment. Every array has an element for each of them.

    The methods' `envs` is an array of the indices of the sub-environments to act on.

    Args:
        count: How many sub-environments there are.
        rules: The level bonus and the move cap.
    """

    def __init__(self, count: int, rules: Rules) -> None:
        self._rules = rules
        self.seeds = np.zeros(count, np.uint32)
        self.positions = SEEDED.opening(self.seeds)[0]
        self.scores, self.moves = np.zeros(count, np.int64), np.zeros(count, np.uint32)
        self.illegal = np.zeros(count, bool)  # whether the last action named a full column
        self.ended = np.ones(count, bool)
        self.seeded = np.zeros(count, bool)
        self._given_seeds, self._games_since = np.zeros((2, count), np.uint32)

    def start(self, envs: np.ndarray, seeds: ArrayLike) -> None:
        """Start the games of `seeds` in `envs`."""
        self.seeds[envs] = self._given_seeds[envs] = as_seeds(seeds)
        self._games_since[envs], self.seeded[envs] = 0, True
        self.rewind(envs)

    def start_next(self, envs: np.ndarray, random: np.random.Generator) -> None:
        """Start new games in `envs`, on seeds that follow from the last given or a `random` one."""
        if len(unseeded := envs[~self.seeded[envs]]):
            self.start(unseeded, random.integers(2**32, size=len(unseeded)))
        self._games_since[envs] += 1
        words = mix32(self._given_seeds[envs] ^ mix32(self._games_since[envs]))
        self.seeds[envs] = words | FIRST_UNNAMED_SEED
        self.rewind(envs)

    def rewind(self, envs: np.ndarray) -> None:
        """Put the games in `envs` back to their openings."""
        packed = self.positions.packed.copy()  # a caller may still hold the old positions
        packed[envs] = SEEDED.opening(self.seeds[envs])[0].packed
        self.positions = Positions(packed)
        self.scores[envs] = self.moves[envs] = self.illegal[envs] = self.ended[envs] = 0

    def checked(self, actions: ArrayLike) -> np.ndarray:
        """Return `actions` as columns, or raise `IllegalMove` unless each game has one in range."""
        columns = np.asarray(actions)
        if columns.shape != self.seeds.shape or columns.dtype.kind not in "iu":
            problem = f"not {columns.dtype} of shape {columns.shape}"
            raise IllegalMove(f"each of {len(self.seeds)} games needs a whole number, {problem}")
        if columns.min() < 0 or columns.max() >= SIZE:
            stray = columns[(columns < 0) | (columns >= SIZE)][0]
            raise IllegalMove(f"an action is a column from 0 to {SIZE - 1}, not {stray}")
        return columns.astype(np.uint8)

    def play(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Make a move in every game, and return the rewards, terminations and truncations.

        Args:
            columns: A column for each game. A full one is replaced by the lowest-numbered open one.
        """
        legal = self.positions.legal_bits
        self.illegal = legal >> columns & 1 == 0
        columns = np.where(self.illegal, _LOWEST_LEGAL.take(legal), columns)
        self.moves += 1
        transition = step(self.positions, columns, game_draws(self.seeds, self.moves), self._rules)
        self.positions = transition.positions
        self.scores += transition.points
        truncated = (self.moves >= self._rules.max_moves) & ~transition.over
        self.ended = transition.over | truncated
        return transition.points.astype(np.float64), transition.over, truncated

    def observations(self) -> dict[str, np.ndarray]:
        """Return every game's board, countdown and disc."""
        return {
            "board": self.positions.cells.view(np.int8),
            "countdown": self.positions.countdowns.astype(np.int64),
            "disc": self.positions.discs.astype(np.int64),
        }

    def infos(self) -> dict[str, np.ndarray]:
        """Return every game's action mask, moves and score, and whether its action was illegal."""
        return {
            "action_mask": _MASKS.take(self.positions.legal_bits, axis=0),
            "illegal": self.illegal.copy(),
            "moves": self.moves.astype(np.int64),
            "score": self.scores.copy(),
        }


def of_env(arrays: dict[str, np.ndarray], env: int) -> dict[str, Any]:
    """Return the element of each of the `arrays` that belongs to the sub-environment `env`."""
    return {name: array[env] for name, array in arrays.items()}
