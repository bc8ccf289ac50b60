"""Each column's gain on another and its standard error, which explain a decision afterwards."""

import numpy as np

from policies.bounds import tape_mean, worst_count
from policies.rollout.racing import Race
from policies.rollout.setting_groups import OutcomeSettings


def paired_gains(
    race: Race, references: np.ndarray, block_size: int, outcome: OutcomeSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Compare every column with a reference column, on the tapes that both played.

    As for a bound, the samples are the means of the blocks. Where there are not two blocks or more,
    all whole, the tapes count as independent, which tends to overstate the error.

    Args:
        race: The outcome of each rollout.
        references: int[position]: the column that the others are compared with.
        block_size: Tapes that are stratified together.
        outcome: How a column's returns make its value.

    Returns:
        The gains and their standard errors, by [position, column]. Both are NaN for the reference
        and for a column that was not rolled out, and the error is after a single tape.
    """
    returns, rows = race.outcomes["return"], np.arange(len(references))
    shared = np.minimum(race.tapes, race.tapes[rows, references, None])
    shared[rows, references] = 0
    gains, errors = np.full((2, *shared.shape), np.nan)
    for count in np.unique(shared[shared > 0]).tolist():
        at = rows, columns = np.nonzero(shared == count)
        own, other = (returns[rows, each, :count] for each in (columns, references[rows]))
        samples = _contributions(own, outcome) - _contributions(other, outcome)
        gains[at] = tape_mean(samples)
        if count % block_size == 0 and count > block_size:
            samples = tape_mean(samples.reshape(len(rows), -1, block_size))
        if count > 1:
            squares = tape_mean((samples - gains[at][:, None]) ** 2)
            errors[at] = np.sqrt(squares / (samples.shape[1] - 1))
    return gains, errors


def _contributions(returns: np.ndarray, outcome: OutcomeSettings) -> np.ndarray:
    """A term for each tape, whose mean is the column's value even if its worst tapes count more."""
    if not (weight := outcome.worst_weight):
        return returns
    tapes = returns.shape[1]
    count = worst_count(tapes, outcome.worst_share)
    edge = np.sort(returns)[:, count - 1, None]
    return (1 - weight) * returns + weight * (edge + np.minimum(returns - edge, 0) * tapes / count)
