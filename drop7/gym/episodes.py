"""What both environments are made of: a fixed number of seats, each with a game in it.

`drop7.Games` drops a game as it ends. Here it stays in its seat, to be observed and then replaced.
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
    """The numbers start from 0, since some training libraries can read no other `Discrete`."""
    return spaces.Dict(
        board=spaces.Box(EMPTY, CRACKED, (SIZE, SIZE), np.int8),
        countdown=spaces.Discrete(DROPS_PER_RISE + 1),
        disc=spaces.Discrete(SIZE + 1),
    )


class Episodes:
    """Every array has an element for each seat, and `seats` is an array of seat numbers."""

    def __init__(self, count: int, rules: Rules) -> None:
        self._rules = rules
        self.seeds = np.zeros(count, np.uint32)
        self.positions = SEEDED.opening(self.seeds)[0]
        self.scores, self.moves = np.zeros(count, np.int64), np.zeros(count, np.uint32)
        self.illegal = np.zeros(count, bool)  # whether the last action named a full column
        self.ended = np.ones(count, bool)
        self.seeded = np.zeros(count, bool)
        self._named, self._since = np.zeros(count, np.uint32), np.zeros(count, np.uint32)

    def start(self, seats: np.ndarray, seeds: ArrayLike) -> None:
        self.seeds[seats] = self._named[seats] = as_seeds(seeds)
        self._since[seats], self.seeded[seats] = 0, True
        self.rewind(seats)

    def start_next(self, seats: np.ndarray, random: np.random.Generator) -> None:
        """A seat's later games follow from the last seed that it was given, or a random one."""
        if len(unseeded := seats[~self.seeded[seats]]):
            self.start(unseeded, random.integers(2**32, size=len(unseeded)))
        self._since[seats] += 1
        words = mix32(self._named[seats] ^ mix32(self._since[seats]))
        self.seeds[seats] = words | FIRST_UNNAMED_SEED
        self.rewind(seats)

    def rewind(self, seats: np.ndarray) -> None:
        packed = self.positions.packed.copy()  # a caller may still hold the old positions
        packed[seats] = SEEDED.opening(self.seeds[seats])[0].packed
        self.positions = Positions(packed)
        self.scores[seats] = self.moves[seats] = self.illegal[seats] = self.ended[seats] = 0

    def checked(self, actions: ArrayLike) -> np.ndarray:
        columns = np.asarray(actions)
        if columns.shape != self.seeds.shape or columns.dtype.kind not in "iu":
            problem = f"not {columns.dtype} of shape {columns.shape}"
            raise IllegalMove(f"each of {len(self.seeds)} games needs a whole number, {problem}")
        if columns.min() < 0 or columns.max() >= SIZE:
            stray = columns[(columns < 0) | (columns >= SIZE)][0]
            raise IllegalMove(f"an action is a column from 0 to {SIZE - 1}, not {stray}")
        return columns.astype(np.uint8)

    def play(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rewards, terminations and truncations. A full column gives way to the lowest open one."""
        legal = self.positions.legal_bits
        self.illegal = legal >> columns & 1 == 0
        columns = np.where(self.illegal, _LOWEST_LEGAL.take(legal), columns)
        self.moves += 1
        made = step(self.positions, columns, game_draws(self.seeds, self.moves), self._rules)
        self.positions = made.positions
        self.scores += made.points
        truncated = (self.moves >= self._rules.max_moves) & ~made.over
        self.ended = made.over | truncated
        return made.points.astype(np.float64), made.over, truncated

    def observations(self) -> dict[str, np.ndarray]:
        return {
            "board": self.positions.cells.view(np.int8),
            "countdown": self.positions.countdowns.astype(np.int64),
            "disc": self.positions.discs.astype(np.int64),
        }

    def infos(self) -> dict[str, np.ndarray]:
        return {
            "action_mask": _MASKS.take(self.positions.legal_bits, axis=0),
            "illegal": self.illegal.copy(),
            "moves": self.moves.astype(np.int64),
            "score": self.scores.copy(),
        }


def of_seat(arrays: dict[str, np.ndarray], seat: int) -> dict[str, Any]:
    return {name: array[seat] for name, array in arrays.items()}
