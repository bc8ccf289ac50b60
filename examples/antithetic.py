"""A rollout policy with tapes of its own, written from `drop7.step`.

drop7 run candidate=python candidate.target=examples/antithetic.py:Antithetic \\
    candidate.args.tapes=48 candidate.args.horizon=3 baseline=learned

Its tapes come in antithetic pairs: where one has the value v, the other has 8 - v.
"""

import numpy as np

import drop7
import policies


class Antithetic(policies.Policy):
    """Plays the column with the best mean return, with the shipped network after the first move."""

    def __init__(self, rules: drop7.Rules, tapes: int = 48, horizon: int = 3) -> None:
        self.rules, self.tapes, self.horizon = rules, tapes, horizon
        self.continuation = policies.LearnedSettings().build(rules)
        self.tail = policies.LearnedValueSettings().build(rules)

    def imagine(self, positions: drop7.Positions) -> tuple[np.ndarray, np.ndarray]:
        """Make tapes: the values under the gray discs, and each move's next disc and rising row.

        They are [position, tape, row, column] and [position, tape, move, 1 + 7]. Each position
        seeds its own, since a policy's choice may depend on nothing else.
        """
        size = -(-self.tapes // 2), 49 + 8 * self.horizon
        randoms = map(np.random.default_rng, positions.packed)
        half = np.array([random.integers(1, 8, size, np.uint8) for random in randoms])
        values = np.concatenate([half, 8 - half], axis=1)[:, : self.tapes]
        shape = len(positions), self.tapes, -1
        return values[..., :49].reshape(*shape, 7), values[..., 49:].reshape(*shape, 8)

    def returns(self, positions: drop7.Positions) -> np.ndarray:
        """Roll out every legal column on every tape, as float[position, column, tape]."""
        under_grays, draws = self.imagine(positions)
        returns = np.where(positions.legal[..., None], np.zeros(self.tapes), np.nan)
        live = np.nonzero(returns == 0)  # the position, first column and tape of each rollout
        rows, columns, tapes = live
        positions, hidden = positions[rows], under_grays[rows, tapes]
        for move in range(self.horizon):
            if move:
                columns = self.continuation.choose(positions)
            drawn = draws[live[0], live[2], move]
            chance = {"discs": drawn[:, 0], "hidden": hidden, "rise": drawn[:, 1:]}
            made = drop7.step(positions, columns, **chance, rules=self.rules)
            returns[live] += made.points  # and a lost game is worth nothing more
            going = np.flatnonzero(~made.over)
            positions, hidden = made.positions[going], made.hidden[going]
            live = tuple(index[going] for index in live)
        returns[live] += self.tail.values(positions)
        return returns

    def decide(self, positions: drop7.Positions, *, reasons: bool = False) -> policies.Decision:
        values = np.empty((len(positions), 7))
        for start in range(0, len(positions), 64):  # which bounds the memory
            rows = slice(start, start + 64)
            values[rows] = self.returns(positions[rows]).mean(axis=2)
        return policies.Decision(np.nanargmax(values, axis=1), reasons={"values": values})

    def choose(self, positions: drop7.Positions) -> np.ndarray:
        return self.decide(positions).columns
