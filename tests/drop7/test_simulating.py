"""`drop7.step` and `drop7.afterstates`, against the reference engine."""

from collections import Counter, defaultdict

import numpy as np
import pytest

import drop7
from drop7 import IllegalMove, Position, Positions, Rules, SettingError
from tests.reference import engine
from tests.samples import parts, played_positions, wild_positions

RULES = Rules(level_bonus=7_000)
PLAYED = list(dict.fromkeys(played_positions(40, 5)))
TWO = Positions.of([Position("8888888", 4, 5), Position("0000900/3588488", 6, 1)])
ONES = {"discs": 1, "hidden": 1, "rise": 1}


def text(cells):
    return "".join(map(str, np.ravel(cells)))


@pytest.mark.exact
@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_steps_carry_hidden_values_as_the_reference_does(dtype):
    random = np.random.default_rng(0)
    positions = Positions.of([*PLAYED, *wild_positions(61, 1)])
    hidden, ended = random.integers(1, 8, (len(positions), 7, 7), dtype), 0
    for _ in range(6):
        count, given = len(positions), hidden.copy()
        columns = (positions.legal * random.random((count, 7))).argmax(axis=1)
        discs, rise = (
            random.integers(1, 8, count, dtype),
            random.integers(1, 8, (7, count), dtype).T,
        )
        made = drop7.step(positions, columns, discs=discs, hidden=hidden, rise=rise, rules=RULES)
        assert (hidden == given).all() and (made.positions.discs == discs).all()
        boards, covered = made.positions.boards, hidden * (positions.cells > 7)
        for row, (board, *rest) in enumerate(map(parts, positions)):
            chance = columns[row], rise[row], RULES.level_bonus
            move, under = engine.play_hidden(board, text(covered[row]), *rest, *chance)
            found = boards[row], made.positions.countdowns[row], made.points[row], made.over[row]
            assert (*found, text(made.hidden[row])) == (*move[:4], under)
        positions, hidden = made.positions[~made.over], made.hidden[~made.over]
        ended += made.over.sum()
    assert ended and len(positions)


def with_one(shape, place, value):
    values = np.ones(shape, np.uint8)
    values[place] = value
    return values


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"discs": [1, 0]}, r"discs\[1\] is 0"),
        ({"discs": np.uint8(8)}, r"discs\[0\] is 8"),
        ({"discs": [1, 257]}, "discs: .* not 257"),
        ({"discs": [-255, 1]}, "discs: .* not -255"),
        ({"discs": [1.0, 2.0]}, "discs: .* not float64"),
        ({"discs": None}, "discs: .* not object"),
        ({"discs": [1, 2, 3]}, r"discs: .* shape \(2,\)"),
        ({"hidden": np.ones((2, 49), int)}, r"hidden: .* shape \(2, 7, 7\)"),
        ({"hidden": with_one((2, 7, 7), (1, 5, 4), 0)}, r"hidden\[1, 5, 4\] is 0, under a gray"),
        ({"hidden": with_one((2, 7, 7), (1, 0, 0), 9)}, r"hidden\[1, 0, 0\] is 9$"),
        ({"rise": 0}, r"rise\[1, 0\] is 0, on a countdown of 1"),
        ({"rise": with_one((2, 7), (0, 6), 8)}, r"rise\[0, 6\] is 8$"),
        ({"rules": None}, "rules: must be a drop7.Rules"),
    ],
)
def test_bad_chance_is_refused_by_name(change, message):
    with pytest.raises(SettingError, match=message):
        drop7.step(TWO, [0, 0], **ONES | change)


def test_only_live_positions_with_a_disc_can_be_played():
    blocked = Positions.of([Position("8000000/" * 6 + "8888888", 6, 1)])
    over = drop7.step(blocked, [3], **ONES).positions
    for call in drop7.afterstates, lambda positions: drop7.step(positions, [3], **ONES):
        with pytest.raises(IllegalMove, match="position 0 is over"):
            call(over)
        with pytest.raises(SettingError, match="needs a disc"):
            call(drop7.afterstates(TWO).boards[:1])
        with pytest.raises(SettingError, match="must be a batch"):
            call(TWO[0])
    for column in 0, 7, -1:
        with pytest.raises(IllegalMove):
            drop7.step(blocked, [column], **ONES)
    with pytest.raises(SettingError, match="reveal_samples"):
        drop7.afterstates(TWO, reveal_samples=0)


def test_an_empty_batch_gives_empty_arrays():
    assert drop7.step(TWO[:0], [], discs=[]).hidden.shape == (0, 7, 7)
    assert len(drop7.afterstates(TWO[:0], reveal_samples=2).weights) == 0


def enumerated(position, column, values=()):
    """{outcome: probability} over every sequence of reveals; None if one is longer than three."""
    try:
        move = engine.play(*parts(position), column, iter(values), RULES.level_bonus)
    except StopIteration:
        if len(values) == 3:
            return None
        found = Counter()
        for value in range(1, 8):
            if (branch := enumerated(position, column, (*values, value))) is None:
                return None
            found += branch
        return found
    return Counter({move[:4]: 7.0 ** -len(values)})


def listed(positions, **settings):
    """{(position, column): {outcome: probability}}, by `afterstates`."""
    found = drop7.afterstates(Positions.of(positions), rules=RULES, **settings)
    outcomes = found.boards.boards, found.boards.countdowns, found.points, found.over
    moves = defaultdict(Counter)
    rows = zip(found.parents, found.columns, found.weights, *outcomes, strict=True)
    for parent, column, weight, *outcome in rows:
        moves[positions[parent], column][tuple(outcome)] += weight
    return moves


@pytest.fixture(scope="module")
def truth():
    return {(at, column): enumerated(at, column) for at in PLAYED for column in at.legal_columns}


def is_exact(outcomes):
    return outcomes is not None and min(outcomes.values()) > 0.1


@pytest.mark.parametrize("samples", [1, 3])
def test_afterstates_are_exact_where_a_move_reveals_one_disc_at_most(truth, samples):
    found = listed(PLAYED, reveal_samples=samples)
    assert list(found) == list(truth)
    assert [sum(each.values()) for each in found.values()] == pytest.approx([1] * len(found))
    exact = [move for move, outcomes in truth.items() if is_exact(outcomes)]
    assert {1, 7} <= {len(truth[move]) for move in exact}
    assert any(over for move in exact for *_, over in truth[move])
    for move in exact:
        assert found[move] == pytest.approx(truth[move])


def test_afterstates_converge_where_a_move_reveals_more(truth):
    sampled = [move for move, outcomes in truth.items() if outcomes and not is_exact(outcomes)]
    assert len(sampled) >= 5
    distances = []
    for samples in 10, 1000:
        found = listed(list({at: 0 for at, _ in sampled}), reveal_samples=samples)
        assert all(found[move].keys() <= truth[move].keys() for move in sampled)
        distances.append(np.mean([(truth[move] - found[move]).total() for move in sampled]))
    assert distances[1] < min(0.05, distances[0] / 6)


def test_a_positions_afterstates_depend_on_the_salt_and_not_on_the_batch():
    assert listed(PLAYED[::-1]) == listed(PLAYED) != listed(PLAYED, salt=1)
