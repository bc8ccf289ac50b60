from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from drop7 import Positions
from drop7.engine import step
from policies.rollout.tapes import block_tapes
from tests.reference import engine
from tests.samples import RULES, parts, played_positions

pytestmark = pytest.mark.exact
SAMPLE = played_positions(60, 21)
BATCH = Positions.of(SAMPLE)
KEYS = np.random.default_rng(0).integers(2**32, size=len(BATCH), dtype=np.uint32)


def discs(tapes, steps):
    return np.array([tapes.draws(number).next_discs for number in range(steps)], np.int64) - 1


def is_uniform(first, second):
    return stats.chisquare(np.bincount(7 * first + second, minlength=49)).pvalue > 0.0005


@pytest.mark.parametrize("size", [1, 7, 49])
def test_any_one_tape_is_a_fair_future_and_blocks_are_independent(size):
    tapes = block_tapes(BATCH, KEYS, range(40 * size), size, hidden=True)
    place = slice(size // 2, None, size)
    dealt = discs(tapes, 4)[:, place]
    under = Positions(tapes.draws(0).hidden).cells[place, 6, 0].astype(np.int64) - 1
    covered = under >= 0
    assert all(is_uniform(a, b) for a, b in combinations(dealt, 2))
    assert is_uniform(dealt[0, ::2], dealt[0, 1::2])
    assert is_uniform(dealt[0, covered], under[covered])


@pytest.mark.parametrize(("size", "steps"), [(7, 1), (49, 2), (343, 3)])
def test_a_block_holds_every_sequence_of_its_first_discs_once(size, steps):
    dealt = discs(block_tapes(BATCH[:3], KEYS[:3], range(2 * size), size, hidden=False), 5)
    sequences = (7 ** np.arange(steps)) @ dealt[:steps]
    assert (np.sort(sequences.reshape(-1, size)) == np.arange(size)).all()
    assert (np.sort(dealt[4].reshape(-1, size)) == np.arange(7).repeat(size // 7)).all()


def test_later_rounds_take_up_the_tapes_where_earlier_ones_stopped():
    whole, late = (block_tapes(BATCH[:1], KEYS[:1], range(n, 28), 7, hidden=False) for n in (0, 14))
    assert np.array_equal(discs(whole, 3)[:, 14:], discs(late, 3))


def test_hidden_values_lie_under_the_gray_discs_and_stay_with_them():
    tapes, positions = block_tapes(BATCH, KEYS, range(1), 1, hidden=True), BATCH
    reveals = 0
    for number in range(6):
        draws, columns = tapes.draws(number), positions.legal.argmax(axis=1)
        under = Positions(draws.hidden & np.array([~0, ~0, ~0, 0]).astype(np.uint64)).cells
        assert np.array_equal(under > 0, positions.cells > 7)
        transition = step(positions, columns, draws, RULES)
        for row, position in enumerate(positions):
            rising = [
                sum((int(draws.hidden[row, 3]) >> 8 * bit + column & 1) << bit for bit in range(3))
                for column in range(7)
            ]
            board, disc, countdown = parts(position)
            hidden = "".join(map(str, under[row].ravel()))
            move, _ = engine.play_hidden(board, hidden, disc, countdown, columns[row], rising)
            assert move.board == "".join(map(str, transition.positions.cells[row].ravel()))
        reveals += int(transition.reveals.sum())
        kept = np.flatnonzero(~transition.over)
        positions, tapes = transition.positions[kept], tapes.after(transition, kept)
    assert reveals > 20
