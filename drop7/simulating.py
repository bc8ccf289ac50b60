"""The engine for users' own searches and learners: checked calls on plain arrays.

`step` plays a move with the chance that the caller gives it, and `afterstates` lists what chance
can make of every move. Both only prepare the input of `engine.step`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from drop7 import engine
from drop7.board import PLANES
from drop7.compiling import kernel
from drop7.covering import BAD_DISC, BAD_HIDDEN, BAD_POSITION, BAD_RISE, cover, uncover
from drop7.draws import Draws
from drop7.errors import IllegalMove, SettingError, check_whole
from drop7.lanes import lane_sum, load, store
from drop7.positions import Positions
from drop7.rules import DROPS_PER_RISE, SIZE, SOLID, Rules
from drop7.settling import HIDDEN, STRATIFIED
from drop7.streams import MOVE_FACTOR, mix32
from drop7.tracing import program

MAX_REVEAL_SAMPLES = 10_000
_STANDARD = Rules()
_VALUES = f"must hold whole numbers from 1 to {SIZE}"


@dataclass(frozen=True, eq=False)
class Transition:
    """What one move made of each position of a batch.

    Attributes:
        positions: The positions after the move, with their next discs. A finished game has its
            last board, and cannot be played on.
        points: int64[position]: what the move scored.
        over: bool[position]: whether it ended the game.
        hidden: uint8[position, row, column]: the value under each gray disc, where that disc now
            lies, and 0 elsewhere.
    """

    positions: Positions
    points: np.ndarray
    over: np.ndarray
    hidden: np.ndarray


@dataclass(frozen=True, eq=False)
class Afterstates:
    """The outcomes of every legal column of a batch, in the order of position and then column.

    Attributes:
        boards: The board and countdown after each outcome. Its disc is 0, for not yet known.
        points: int64[outcome]: what the move scored.
        over: bool[outcome]: whether it ended the game. Give an evaluator only the other boards.
        parents: int64[outcome]: the position that it came from, by its place in the batch.
        columns: int64[outcome]: the column that was played.
        weights: float64[outcome]: its probability. Those of one position and column sum to 1.
    """

    boards: Positions
    points: np.ndarray
    over: np.ndarray
    parents: np.ndarray
    columns: np.ndarray
    weights: np.ndarray


def step(
    positions: Positions,
    columns: ArrayLike,
    *,
    discs: ArrayLike,
    hidden: ArrayLike = 0,
    rise: ArrayLike = 0,
    rules: Rules = _STANDARD,
) -> Transition:
    """Play one move in each position of a batch, with the chance that you give it.

    `discs`, `hidden` and `rise` hold whole numbers from 1 to 7, or 0 where none is needed. Each is
    broadcast to its shape, and is quickest as uint8. No argument is changed.

    Args:
        positions: The batch. None of its games may be over.
        columns: [position]: where to drop each visible disc, from 0 to 6.
        discs: [position]: the visible disc after the move.
        hidden: [position, row, column], as `Positions.cells` is: the value under each gray disc.
            Other cells may hold 0 to 7, which is ignored.
        rise: [position, column]: the values under the new row, for a position whose countdown is 1.
        rules: Gives the level bonus. The caller counts the moves.

    Raises:
        IllegalMove: A column is full or off the board, or a game is over.
        SettingError: Another argument has a wrong type, shape or value.
    """
    _check_types(positions, rules)
    total = len(positions)
    discs = _octets("discs", discs, (total,))
    hidden, rise = (
        _octets("hidden", hidden, (total, SIZE, SIZE)),
        _octets("rise", rise, (total, SIZE)),
    )
    planes = np.empty((total, PLANES), np.uint64)
    row, fault = cover(positions.packed, discs, hidden, rise, planes)
    if fault == BAD_POSITION:
        check_playable(positions)
    elif fault == BAD_DISC:
        raise SettingError("discs", f"{_VALUES}, but discs[{row}] is {discs[row]}")
    elif fault == BAD_HIDDEN:
        _refuse_cell("hidden", hidden, row, positions.cells[row] >= SOLID, "under a gray disc")
    elif fault == BAD_RISE:
        _refuse_cell("rise", rise, row, positions.countdowns[row] == 1, "on a countdown of 1")
    made = engine.step(positions, columns, Draws(HIDDEN, discs, hidden=planes), rules)
    moved = np.empty((total, SIZE, SIZE), np.uint8)
    uncover(made.hidden, moved)
    return Transition(made.positions, made.points, made.over, moved)


def afterstates(
    positions: Positions, *, reveal_samples: int = 1, salt: int = 0, rules: Rules = _STANDARD
) -> Afterstates:
    """List the outcomes of every legal column of each position, before the next disc is known.

    A move that reveals no disc has one outcome, and one that always reveals a single disc has 7.
    Those are exact. A move that can reveal more is sampled without bias, in sets of 7 outcomes in
    which each reveal takes each value once. Equal outcomes are not merged.

    Args:
        positions: The batch. A position's outcomes do not depend on the others in it.
        reveal_samples: How many independent sets a sampled move gets. More of them converge on its
            true probabilities.
        salt: Another salt gives independent samples.
        rules: Gives the level bonus.

    Raises:
        IllegalMove: A game is over.
        SettingError: An argument has a wrong type or value.
    """
    check_playable(positions, rules)
    check_whole("reveal_samples", reveal_samples, 1, MAX_REVEAL_SAMPLES)
    check_whole("salt", salt, 0, 2**32 - 1)
    parents, columns = (each.copy() for each in np.nonzero(positions.legal))

    def play(counts: np.ndarray) -> tuple[np.ndarray, engine.Step]:
        moves, packed, keys, scenarios = _samples(positions.packed, parents, counts, int(salt))
        draws = Draws(STRATIFIED, np.zeros(len(moves), np.uint8), keys, scenarios, SIZE)
        return moves, engine.step(
            Positions(packed), columns.astype(np.uint8).take(moves), draws, rules
        )

    # No draw is made before a first reveal, and one set tries every value of that reveal.
    _, once = play(np.ones(len(parents), np.int64))
    counts = 1 + (SIZE - 1) * (once.reveals > 0)
    moves, made = play(counts)
    if reveal_samples > 1:
        counts[moves[made.reveals > 1]] = SIZE * reveal_samples
        moves, made = play(counts)
    origins = (each.take(moves) for each in (parents, columns, 1 / counts))
    return Afterstates(made.positions, made.points, made.over, *origins)


@program()
def _write_key(packed: Any, row: Any, salt: Any, number: Any, keys: Any, sample: Any) -> None:
    """Hash a position into the random key of the set of samples with this `number`."""
    words = load(packed, row * PLANES, PLANES).view(np.uint32)
    tags = mix32(salt.astype(np.uint32)) + np.arange(len(words), dtype=np.uint32) * MOVE_FACTOR
    key = mix32(lane_sum(mix32(words ^ tags)) + number.astype(np.uint32) * MOVE_FACTOR)
    store(keys, sample, key)


@kernel
def _samples(packed: np.ndarray, parents: np.ndarray, counts: np.ndarray, salt: int) -> Any:
    """Make `counts` samples of each move. Gives each one's move, position, key and scenario."""
    total, sample = counts.sum(), np.uint64(0)
    moves, repeated = np.empty(total, np.int64), np.empty((total, PLANES), np.uint64)
    keys, scenarios = np.empty(total, np.uint32), np.empty(total, np.uint32)
    for move in range(len(counts)):
        row = np.uint64(parents[move])
        for number in range((counts[move] + SIZE - 1) // SIZE):
            _write_key(packed, parents[move], salt, number, keys, np.int64(sample))
            key = keys[sample]
            for scenario in range(min(counts[move], SIZE)):
                for word in range(PLANES):
                    repeated[sample, word] = packed[row, word]
                moves[sample], keys[sample], scenarios[sample] = move, key, scenario
                sample += np.uint64(1)
    return moves, repeated, keys, scenarios


def _check_types(positions: object, rules: object) -> None:
    if not isinstance(positions, Positions):
        problem = f"must be a batch, as Positions.of makes, not a {type(positions).__name__}"
        raise SettingError("positions", problem)
    if not isinstance(rules, Rules):
        raise SettingError("rules", f"must be a drop7.Rules, not a {type(rules).__name__}")


def check_playable(
    positions: Positions, rules: Rules = _STANDARD, setting: str = "positions"
) -> None:
    """Refuse wrong types and, as this `setting`, a position that is over or has no disc to drop."""
    _check_types(positions, rules)
    discs, countdowns = positions.discs, positions.countdowns
    if (over := np.flatnonzero((countdowns == 0) | (positions.legal_bits == 0))).size:
        raise IllegalMove(f"the game of position {over[0]} is over; leave it out", int(over[0]))
    for name, values, most in ("disc", discs, SIZE), ("countdown", countdowns, DROPS_PER_RISE):
        if (wrong := np.flatnonzero((values == 0) | (values > most))).size:
            problem = f"position {wrong[0]} has {values[wrong[0]]}"
            raise SettingError(setting, f"each needs a {name} from 1 to {most}, but {problem}")


def _octets(name: str, given: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """Return what was `given` as C-contiguous uint8 of this `shape`. `cover` checks the values."""
    try:
        values = np.asarray(given)
        whole = values if values.shape == shape else np.broadcast_to(values, shape)
    except ValueError:
        raise SettingError(name, f"must be an array of shape {shape}") from None
    if values.size and values.dtype.kind not in "iu":
        raise SettingError(name, f"{_VALUES}, not {values.dtype}")
    # A cast to bytes would wrap 257 round to 1.
    if values.size and values.dtype != np.uint8 and np.bitwise_or.reduce(values, None) >> 3:
        raise SettingError(name, f"{_VALUES}, not {values[(values < 0) | (values > SIZE)][0]}")
    return np.require(whole, np.uint8, ["C", "W"])


def _refuse_cell(name: str, values: np.ndarray, row: int, is_needed: Any, where: str) -> None:
    place = row, *np.argwhere((values[row] > SIZE) | (values[row] == 0) & is_needed)[0].tolist()
    found = f"{name}{list(place)} is {values[place]}"
    raise SettingError(name, f"{_VALUES}, but {found}" + f", {where}" * (values[place] == 0).item())
