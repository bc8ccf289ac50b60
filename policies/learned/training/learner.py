"""One network in training: its float weights and the state of its optimiser."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from drop7.engine import Step
from drop7.positions import Positions
from drop7.rules import DROPS_PER_RISE
from policies.learned.network import Network, aligned
from policies.learned.shape import (
    DENSE_SCALE,
    HIDDEN,
    MOVE_POINTS,
    OUTPUT_MOVES,
    ROWS,
    TABLE_SCALE,
)
from policies.learned.training.cores import Cores
from policies.learned.training.gradients import (
    HEADS,
    NARROW_ROWS,
    WIDE_ROWS,
    Slopes,
    adam_step,
    add_gradient,
    find_slopes,
)

_FIRST_DECAY, _SECOND_DECAY, _EPSILON = 0.9, 0.999, 1e-5
_TABLE_SPREAD = 0.02  # of the first layer's random weights
_SAMPLES_AT_ONCE = 4096  # of a batch, whose slopes take up to 18 kB each
_LEAST_PART = 128 * 128  # samples times units: a third of a millisecond, which repays a thread
_MOST_PARTS = 16  # each reads every sample's list of rows
_ONE_CORE = Cores(1)


class Samples(NamedTuple):
    """Training examples: boards, and the values that the network should give them.

    Attributes:
        positions: uint64[sample, 4], packed. The disc is the one that followed the board.
        targets: float64[sample]: the points still to come.
    """

    positions: np.ndarray
    targets: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable[Samples]) -> Samples:
        """Concatenate the samples of several `parts`."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def after(cls, transition: Step, targets: np.ndarray) -> Samples:
        """Pair the live boards after a `transition` with their `targets`, raised to 0 at least."""
        live = ~transition.over
        return cls(transition.positions[live].packed, np.maximum(targets[live], 0))

    def select(self, rows: np.ndarray) -> Samples:
        """Return the samples in these `rows`."""
        return Samples(self.positions.take(rows, axis=0), self.targets[rows])


class Learner:
    """Trains one network by AdamW.

    Args:
        weights: Its float32 weights, laid out as `gradients` describes.
        moments: The optimiser's state, from a checkpoint. By default it starts afresh.
    """

    def __init__(self, weights: np.ndarray, moments: np.ndarray | None = None) -> None:
        self.weights = aligned(weights)  # float32, laid out as `gradients` says
        moments = np.zeros((2, len(weights)), np.float32) if moments is None else moments
        self.moments = aligned(moments)
        self.width = (len(weights) - NARROW_ROWS * HIDDEN) // WIDE_ROWS
        self._gradient = aligned(np.zeros_like(weights))
        self._slopes = Slopes.empty(0, self.width)
        self._rounded = aligned(_fixed_point(weights, TABLE_SCALE))
        self._table = self._rounded[: ROWS * self.width].reshape(ROWS, self.width)

    @classmethod
    def untrained(cls, width: int, random: np.random.Generator) -> Learner:
        """Make a learner whose first layer has this `width`, with weights drawn from `random`."""
        weights = np.zeros(WIDE_ROWS * width + NARROW_ROWS * HIDDEN, np.float32)
        table, dense, _, _, heads, _ = _parts(weights, width)
        for part, spread in ((table, _TABLE_SPREAD), (dense, width**-0.5), (heads[0], 0.1)):
            part[:] = random.uniform(-spread, spread, part.shape)
        return cls(weights)

    @classmethod
    def of(cls, network: Network) -> Learner:
        """Make a learner that trains on from a saved `network`."""
        width = len(network.skip)
        weights = np.zeros(WIDE_ROWS * width + NARROW_ROWS * HIDDEN, np.float32)
        table, dense, skips, bias, heads, offsets = _parts(weights, width)
        table[:] = network.table / TABLE_SCALE
        dense[:] = network.dense.transpose(1, 2, 0, 3).reshape(dense.shape) / DENSE_SCALE
        skips[0], offsets[0] = network.skip / DENSE_SCALE, network.top[-1]
        bias[:], heads[0] = network.top[:-1].reshape(2, HIDDEN)
        return cls(weights)

    def widened(self, width: int, random: np.random.Generator) -> Learner:
        """Return a learner with `width` units. The new ones have no say yet, so values are kept."""
        weights = np.zeros(WIDE_ROWS * width + NARROW_ROWS * HIDDEN, np.float32)
        parts = _parts(weights, width)
        parts[0][:] = random.uniform(-_TABLE_SPREAD, _TABLE_SPREAD, parts[0].shape)
        for part, own in zip(parts, _parts(self.weights, self.width), strict=True):
            part[..., : own.shape[-1]] = own
        return Learner(weights)

    def network(self) -> Network:
        """Return a copy of the network for play, which averages over the next disc."""
        _, dense, skips, bias, heads, offsets = _parts(self.weights, self.width)
        skip, head, offset = (
            part[0] + sum(part[1:]) / (HEADS - 1) for part in (skips, heads, offsets)
        )
        paired = dense.reshape(2, HIDDEN, self.width // 2, 2).transpose(2, 0, 1, 3)
        return Network(
            self._table.copy(),
            _fixed_point(paired, DENSE_SCALE),
            _fixed_point(skip, DENSE_SCALE),
            np.concatenate([bias, head, [offset]], dtype=np.float32),
        )

    def gradient(
        self,
        samples: Samples,
        cores: Cores = _ONE_CORE,
        then: Callable[[int, int], None] = lambda part, parts: None,
    ) -> float:
        """Add `samples` to the pending gradient, and return their squared error in outputs.

        Each of the `cores` that takes a part of the gradient passes it on to `then`.
        """
        positions = Positions(samples.positions)
        moves = samples.targets / MOVE_POINTS - (DROPS_PER_RISE - positions.countdowns)
        outputs = (moves / OUTPUT_MOVES).astype(np.float32)
        discs, squares = np.ascontiguousarray(positions.discs), 0.0
        count = min(len(discs), _SAMPLES_AT_ONCE)
        most = min(count * self.width // _LEAST_PART, _MOST_PARTS)
        if len(self._slopes.lists) < count:
            self._slopes = Slopes.empty(count, self.width)

        def add(rows: slice, before: float, part: int, parts: int) -> float:
            after = add_gradient(discs[rows], self._slopes, self._gradient, before, part, parts)
            if rows.stop >= len(discs):
                then(part, parts)
            return after

        for first in range(0, len(discs), _SAMPLES_AT_ONCE):
            rows = slice(first, first + _SAMPLES_AT_ONCE)
            given = samples.positions[rows], discs[rows], outputs[rows], self._table, self.weights
            cores.share(partial(find_slopes, *given, self._slopes), most)
            squares = cores.share(partial(add, rows, squares), most)
        return squares

    def learn(
        self, samples: Samples, rate: float, weight_decay: float, cores: Cores = _ONE_CORE
    ) -> float:
        """Take one step of AdamW, and return the summed squared error before it, in points.

        Args:
            samples: One batch.
            rate: The learning rate.
            weight_decay: The share of each weight that is lost, for each unit of the rate.
            cores: Those that are idle help, which changes no weight.
        """
        kept = 1 - rate * weight_decay
        factors = 1 / len(samples.targets), rate, kept, _FIRST_DECAY, _SECOND_DECAY, _EPSILON
        scalars = np.array(factors, np.float32)
        step = partial(
            adam_step, self.weights, self._gradient, self.moments, scalars, self._rounded
        )
        return self.gradient(samples, cores, step) * (OUTPUT_MOVES * MOVE_POINTS) ** 2


def _parts(weights: np.ndarray, width: int) -> list[np.ndarray]:
    """Views: table, E and O, skips, bias, heads, offsets."""
    wide = weights[: WIDE_ROWS * width].reshape(WIDE_ROWS, width)
    narrow = weights[WIDE_ROWS * width :].reshape(NARROW_ROWS, HIDDEN)
    table, dense, skips = np.split(wide, [ROWS, ROWS + 2 * HIDDEN])
    return [table, dense, skips, narrow[0], narrow[1:-1], narrow[-1, :HEADS]]


def _fixed_point(weights: np.ndarray, scale: int) -> np.ndarray:
    """Scale weights to int16. Halves round away from 0, as in the optimiser's kernel."""
    scaled = np.clip(weights * np.float32(scale), -32767, 32767)
    return np.ascontiguousarray(scaled + np.copysign(np.float32(0.5), scaled), np.int16)
