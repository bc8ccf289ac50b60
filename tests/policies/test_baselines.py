import numpy as np
from scipy import stats

from drop7 import Positions
from policies import RandomSettings
from tests.samples import RULES, wild_positions

BATCH = Positions.of(wild_positions(4000, 22))


def test_random_is_uniform_over_the_legal_columns():
    columns, legal = RandomSettings().build(RULES).choose(BATCH), BATCH.legal
    assert legal[range(len(BATCH)), columns].all()
    expected = (legal / legal.sum(axis=1, keepdims=True)).sum(axis=0)
    assert stats.chisquare(np.bincount(columns), expected).pvalue > 0.001


def test_another_salt_is_another_player():
    first, second = (RandomSettings(salt=salt).build(RULES).choose(BATCH) for salt in (0, 1))
    assert 0.1 < np.mean(first == second) < 0.5
