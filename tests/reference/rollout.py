"""Rollouts on a shared panel of tapes, and the two published ways to decide from them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

from tests.reference.engine import (
    LEVEL_BONUS,
    canonical,
    centre_first,
    heights,
    legal_columns,
    play,
)
from tests.reference.leaf import leaf, total
from tests.reference.search import DEATH, best_column, turn
from tests.reference.streams import draw, draws, panel_key


class Tags(NamedTuple):
    panel: int
    reveal: int
    disc: int


VETO_TAGS = Tags(0x44325254, 0x44325256, 0x44325653)
PI_TAGS = Tags(0x50525049, 0x50525256, 0x50525653)


class Outcome(NamedTuple):
    value: float  # the return: points, plus the tail if alive and DEATH if not
    points: int
    moves: int
    clears: int
    reveals: int
    alive: bool


class Comparison(NamedTuple):
    """A challenger minus the incumbent, over the tapes."""

    mean: float
    deviation: float
    survivors: int
    clears: float


class Decision(NamedTuple):
    column: int
    counters: Counter  # a count that never moved reads as 0
    outcomes: dict  # {real column: [Outcome of each tape]}


@dataclass(frozen=True)
class Rollouts:
    continuation: Callable  # (board, disc, countdown) -> column
    tapes: int
    horizon: int
    tags: Tags
    tail: Callable = leaf
    level_bonus: int = LEVEL_BONUS

    def outcomes(self, board, disc, countdown, column):
        """The Outcome of one real column on each tape."""
        root, candidate = canonical(board), turn(board, column)
        return [self._roll(root, disc, countdown, candidate, tape) for tape in range(self.tapes)]

    def _roll(self, board, disc, countdown, column, tape):
        key = panel_key(board, disc, countdown, self.tags.panel)
        points = clears = reveals = 0
        for step in range(self.horizon):
            if step > 0:
                column = self.continuation(board, disc, countdown)
            values = draws(key, self.tags.reveal, 64 * step + 1, tape, self.tapes)
            move = play(board, disc, countdown, column, values, self.level_bonus)
            points += move.points
            clears += move.clears
            reveals += move.reveals
            if move.over:
                return Outcome(float(points + DEATH), points, step + 1, clears, reveals, False)
            board, countdown = move.board, move.countdown
            disc = draw(key, self.tags.disc, step + 1, tape, self.tapes)
        value = points + self.tail(board, disc, countdown)
        return Outcome(value, points, self.horizon, clears, reveals, True)


def termwise_mean(values):
    return total(value / len(values) for value in values)


def mean_return(outcomes):
    return termwise_mean([outcome.value for outcome in outcomes])


def mean_clears(outcomes):
    return termwise_mean([outcome.clears for outcome in outcomes])


def compare(challenger, incumbent):
    gains = [a.value - b.value for a, b in zip(challenger, incumbent, strict=True)]
    mean = termwise_mean(gains)
    return Comparison(
        mean=mean,
        deviation=sqrt(total((gain - mean) * (gain - mean) for gain in gains) / (len(gains) - 1)),
        survivors=sum(a.alive for a in challenger) - sum(b.alive for b in incumbent),
        clears=mean_clears(challenger) - mean_clears(incumbent),
    )


def best_mean(board, disc, countdown, rollouts):
    """Play the best mean return. Counts triggers, moves and searches (of the continuation)."""
    outcomes = {c: rollouts.outcomes(board, disc, countdown, c) for c in legal_columns(board)}
    means = {column: mean_return(tapes) for column, tapes in outcomes.items()}
    return Decision(best_column(board, means), _cost(outcomes), outcomes)


def veto(board, disc, countdown, base, rollouts, band=17_000, quantile=2.446912, min_height=4):
    """Keep the base policy's column unless a challenger passes four tests.

    `base(board, disc, countdown)` gives (root values, column), as `Search.decide` does. Counts
    what `best_mean` does, and challengers, passing, switches and failed_<test>. Every challenger
    is rolled out and takes every test, so failures overlap.
    """
    values, incumbent = base(board, disc, countdown)
    if max(heights(board)) < min_height:
        return Decision(incumbent, Counter(), {})

    outcomes = {c: rollouts.outcomes(board, disc, countdown, c) for c in legal_columns(board)}
    counters, passing = _cost(outcomes), {}
    for column in centre_first(set(outcomes) - {incumbent}):  # ties: on the real board
        gain = compare(outcomes[column], outcomes[incumbent])
        bound = gain.mean - quantile * gain.deviation / sqrt(rollouts.tapes)
        tests = {
            "survival": gain.survivors >= 0,
            "clears": gain.clears >= 0,
            "return": bound > 0,
            "band": values[incumbent] - values[column] <= band + 1e-9,
        }
        counters.update(f"failed_{name}" for name, passed in tests.items() if not passed)
        if all(tests.values()):
            passing[column] = bound
    counters.update(
        challengers=len(outcomes) - 1, passing=len(passing), switches=1 if passing else 0
    )
    return Decision(max(passing, key=passing.get, default=incumbent), counters, outcomes)


def _cost(outcomes):
    lengths = [outcome.moves for tapes in outcomes.values() for outcome in tapes]
    return Counter(triggers=1, moves=sum(lengths), searches=sum(lengths) - len(lengths))
