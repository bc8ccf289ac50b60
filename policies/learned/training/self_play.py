"""Games for training. Their futures come from a stream of their own, never from a game's seed."""

from dataclasses import dataclass

import numpy as np

from drop7.draws import Draws, stratified_draws
from drop7.engine import Step, step
from drop7.errors import SettingError, check_share, check_whole
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from drop7.simulating import check_playable
from drop7.tapes import opening_positions
from policies.evaluators.evaluator import Evaluator
from policies.evaluators.given_disc import values_given_disc
from policies.learned.luck import LuckMeter
from policies.policy import Policy
from policies.search.expectimax import Expectimax

_STANDARD = Rules()
_MOST = 1_000_000  # games, or moves of each, in one call


def openings(games: int, random: np.random.Generator) -> Positions:
    """Draw the opening positions of this many `games` from `random`."""
    return opening_positions(1 + random.integers(SIZE, size=games))


def fresh_draws(games: int, random: np.random.Generator) -> Draws:
    """Draw one move's chance for this many `games` from `random`."""
    return _draws(_keys(games, random), 0)


def _keys(games: int, random: np.random.Generator) -> np.ndarray:
    return random.integers(2**32, size=(2, games), dtype=np.uint32)


def _draws(keys: np.ndarray, move: int) -> Draws:
    return stratified_draws(keys[0], keys[1], np.zeros_like(keys[0]), 1, move)


def every_column(
    positions: Positions, rules: Rules, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, Step]:
    """Play each legal column of the `positions` once under the `rules`, drawing from `random`.

    Returns:
        Each move's row, its column and its transition. The moves of one position share their draws.
    """
    rows, columns = np.nonzero(positions.legal)
    draws = _draws(_keys(len(positions), random)[:, rows], 0)
    return rows, columns, step(positions[rows], columns, draws, rules)


class SelfPlay:
    """Training games in lockstep. A game that ends is replaced by a new one at once.

    Args:
        positions: Where the games stand.
        rules: The rules that they are played under.
    """

    def __init__(self, positions: Positions, rules: Rules) -> None:
        self.positions, self._rules = positions, rules

    def play(self, columns: np.ndarray, random: np.random.Generator) -> Step:
        """Play these `columns` with chance from `random`, and return the transition."""
        transition = step(self.positions, columns, fresh_draws(len(columns), random), self._rules)
        self.positions = Positions(transition.positions.packed.copy())
        self.positions.packed[transition.over] = openings(int(transition.over.sum()), random).packed
        return transition


@dataclass(frozen=True, eq=False)
class TdTargets:
    """The samples that some moves of self-play gave, and where its games stand afterwards.

    Attributes:
        positions: The positions met, move by move. Each has the disc that followed its board, which
            an evaluator with one value a board must not read.
        targets: float64[position]: the value that each should have, in points.
        games: The position that each game has reached, for the next call to go on from.
    """

    positions: Positions
    targets: np.ndarray
    games: Positions


def td_targets(
    evaluator: Evaluator,
    games: Positions | int,
    random: np.random.Generator,
    *,
    moves: int = 10,
    trace: float = 0.6,
    discount: float = 1.0,
    strata: int = SIZE,
    rules: Rules = _STANDARD,
) -> TdTargets:
    """Play games one move deep over an evaluator, and give the TD(lambda) targets of `drop7 train`.

    A position's target is its best column's value, which is already a mean over the move's reveals.
    The trace adds only the errors that later moves show, so the luck of the reveals that really
    came never enters a target. A game that ends is replaced by a new one.

    Args:
        evaluator: The values as they stand. A finished game is worth its `death_value`.
        games: The positions to play on from, or how many new games to start.
        random: The source of all chance. No experiment's seed is played.
        moves: How many moves to play in each game. Each gives one sample.
        trace: The lambda of TD(lambda), from 0 to 1.
        discount: Multiplies the points still to come, for each move.
        strata: Samples of the reveals behind each target. 7 is exact for a single reveal.
        rules: Gives the level bonus. These games have no move cap.

    Raises:
        SettingError: An argument is wrong, or the evaluator gave a value that is not finite.
    """
    check_whole("moves", moves, 1, _MOST)
    check_share("trace", trace)
    check_share("discount", discount)
    if not isinstance(evaluator, Evaluator) or not hasattr(evaluator, "death_value"):
        raise SettingError("evaluator", "must be a built policies.Evaluator, with a death_value")
    if not isinstance(random, np.random.Generator):
        raise SettingError("random", "must be a generator, such as numpy.random.default_rng(0)")
    if not isinstance(games, Positions):
        check_whole("games", games, 1, _MOST)
        games = openings(games, random)
    check_playable(games, rules, "games")
    search, playing = Expectimax(rules, evaluator, depth=1, strata=strata), SelfPlay(games, rules)
    visited, targets, went_on = [], [], []
    for _ in range(moves):
        decision = search.decide(playing.positions, reasons=True)
        values = decision.reasons["values"]
        if not np.isfinite(values[playing.positions.legal]).all():
            raise SettingError("evaluator", "gave a value that is not finite; has it diverged?")
        visited.append(playing.positions.packed)
        targets.append(discount * np.nanmax(values, axis=1))
        went_on.append(~playing.play(decision.columns, random).over)
    for move in reversed(range(moves - 1)):
        expected = values_given_disc(evaluator, Positions(visited[move + 1]), turned=True)
        surprise = went_on[move] * (targets[move + 1] - expected)
        targets[move] += trace * discount * surprise
    return TdTargets(Positions(np.concatenate(visited)), np.concatenate(targets), playing.positions)


def trial_scores(
    policy: Policy,
    games: int,
    rules: Rules,
    random: np.random.Generator,
    luck: LuckMeter | None = None,
) -> np.ndarray:
    """Play this many whole `games` with a `policy` under the `rules`, and return their scores.

    `random` generators in the same state deal the same games to any policy, so trials are paired.
    `luck` is told of every move.
    """
    positions = openings(games, random)
    keys = _keys(games, random)
    scores, live = np.zeros(games, np.int64), np.arange(games)
    for move in range(rules.max_moves):
        columns = policy.choose(positions)
        transition = step(positions, columns, _draws(keys[:, live], move), rules)
        if luck:
            luck.add(move, live, positions, columns.astype(np.uint8), transition)
        scores[live] += transition.points
        live, positions = live[~transition.over], transition.positions[~transition.over]
        if not len(live):
            break
    return scores
