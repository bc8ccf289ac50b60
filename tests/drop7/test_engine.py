import random
from math import isqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drop7 import IllegalMove, Position, Positions, Rules
from drop7.cascade import wave_points
from drop7.draws import game_discs, game_draws, hidden_draws, stratified_draws
from drop7.engine import step
from drop7.positions import pack_cells
from tests.reference import check_values, engine, streams
from tests.samples import RULES, parts, played_positions, positions, seeded, wild_positions

pytestmark = pytest.mark.exact
SAMPLE = played_positions(500, 1) + wild_positions(500, 2)
COLUMNS = [random.Random(i).choice(position.legal_columns) for i, position in enumerate(SAMPLE)]


def texts(batch):
    return [(cells + ord("0")).tobytes().decode() for cells in batch.cells]


def grids(boards):
    return np.array([[int(code) for code in board] for board in boards]).reshape(-1, 7, 7)


def moves_of(transition):
    figures = (
        transition.positions.countdowns,
        transition.points,
        transition.over,
        transition.rose,
        transition.board_clears,
    )
    figures += transition.clears, transition.reveals, transition.waves
    return list(map(engine.Move, texts(transition.positions), *(each.tolist() for each in figures)))


@pytest.mark.parametrize("move", check_values.CHECK_MOVES, ids=lambda move: move.shows)
def test_the_check_moves_come_out(move):
    position = Positions.of([Position(move.board, move.disc, move.countdown)])
    draws = game_draws([check_values.CHECK_MOVE_SEED], [move.number])
    [transition] = moves_of(step(position, [move.column], draws, RULES))
    assert (transition.board, transition.points, transition.over) == (
        move.after,
        move.points,
        move.over,
    )


@pytest.mark.parametrize("stream", check_values.STREAMS, ids=lambda stream: hex(stream.seed))
def test_a_seed_gives_the_published_discs_and_reveal_keys(stream):
    assert "".join(map(str, game_discs([stream.seed] * 20, range(1, 21)))) == stream.discs
    for move, (key, _) in stream.reveals.items():
        assert game_draws([stream.seed], [move]).keys[0] == key


def test_every_possible_wave_pays_the_exact_integer_root():
    waves = range(64)  # each pops a disc, and a move meets at most 56
    assert wave_points(np.array(waves)).tolist() == [isqrt(49 * wave**5) for wave in waves]


def test_moves_on_a_games_stream_equal_the_reference():
    seeds = np.random.default_rng(0).integers(0, 2**32, len(SAMPLE)).tolist()
    transition = step(
        Positions.of(SAMPLE), COLUMNS, game_draws(seeds, [9] * len(seeds)), Rules(7000)
    )
    assert (
        transition.reveals.max() > 8
        and transition.waves.max() > 6
        and transition.board_clears.any()
    )
    assert transition.positions.discs.tolist() == [streams.game_disc(seed, 10) for seed in seeds]
    assert moves_of(transition) == [
        engine.play(*parts(position), column, streams.game_reveals(seed, 9), 7000)
        for position, column, seed in zip(SAMPLE, COLUMNS, seeds, strict=True)
    ]


@pytest.mark.parametrize("strata", [1, 2, 5, 7, 255, 16_383, 16_384])
def test_moves_on_stratified_draws_equal_the_reference(strata):
    rng, sample, columns = np.random.default_rng(strata), SAMPLE[::3], COLUMNS[::3]
    keys, scenarios = rng.integers(0, 2**32, len(sample)), rng.integers(0, strata, len(sample))
    draws = stratified_draws(keys ^ 11, keys ^ 22, scenarios, strata, step=3)
    transition = step(Positions.of(sample), columns, draws, RULES)
    tapes = list(zip(keys.tolist(), scenarios.tolist(), strict=True))
    assert transition.positions.discs.tolist() == [
        streams.draw(k, 22, 4, s, strata) for k, s in tapes
    ]
    assert moves_of(transition) == [
        engine.play(
            *parts(position), column, (streams.draw(k, 11, e, s, strata) for e in range(193, 256))
        )
        for position, column, (k, s) in zip(sample, columns, tapes, strict=True)
    ]


def test_hidden_values_move_with_their_discs_as_in_the_reference():
    rng, batch = np.random.default_rng(3), Positions.of(SAMPLE)
    under = np.where(batch.cells >= 8, rng.integers(1, 8, batch.cells.shape), 0)
    rows = rng.integers(1, 8, (len(batch), 7))
    transition = step(
        batch, COLUMNS, hidden_draws(pack_cells(under), rows, [1] * len(batch)), RULES
    )
    expected = [
        engine.play_hidden(p.board, "".join(map(str, u.ravel())), p.disc, p.countdown, column, row)
        for p, u, column, row in zip(SAMPLE, under, COLUMNS, rows, strict=True)
    ]
    assert moves_of(transition) == [move for move, _ in expected]
    left = pack_cells(grids([hidden for _, hidden in expected]))
    assert np.array_equal(transition.hidden[:, :3], left[:, :3])


@seeded
@given(positions, st.randoms(use_true_random=False))
def test_a_mirrored_move_on_mirrored_hidden_values_gives_the_mirrored_result(position, rng):
    column, row = rng.choice(position.legal_columns), rng.choices(range(1, 8), k=7)
    under = grids([[rng.randint(1, 7) if code in "89" else 0 for code in position.board]])[0]
    pair = Positions.of([position, Position(engine.mirror(position.board), *parts(position)[1:])])
    draws = hidden_draws(pack_cells(np.stack([under, under[:, ::-1]])), [row, row[::-1]], [1, 1])
    move, image = moves_of(step(pair, [column, 6 - column], draws, RULES))
    assert image == move._replace(board=engine.mirror(move.board))


@seeded
@given(positions, st.integers(0, 2**32 - 1), st.data())
def test_discs_are_conserved(position, seed, data):
    column = data.draw(st.sampled_from(position.legal_columns))
    [move] = moves_of(step(Positions.of([position]), [column], game_draws([seed], [1]), RULES))

    def count(board, codes):
        return sum(board.count(code) for code in codes)

    assert count(move.board, "89") == count(position.board, "89") + 7 * move.rose - move.reveals
    numbered = count(position.board, "1234567") + 1 + move.reveals - move.clears
    assert count(move.board, "1234567") == numbered


@pytest.mark.parametrize("column", [0, -1, 7, 8, 259])
def test_a_full_column_or_one_off_the_board_is_refused(column):
    full = Position("/".join(["8000000"] * 7), 3, 5)
    batch = Positions.of([Position("8888888", 3, 5)] * 300 + [full])
    with pytest.raises(
        IllegalMove, match=f"column {column} cannot be played on 8000000/"
    ) as raised:
        step(batch, [3] * 300 + [column], game_draws(range(301), [1] * 301), RULES)
    assert raised.value.row == 300


@pytest.mark.parametrize("columns", [[1.0], [1, 2], [True], 1])
def test_columns_of_the_wrong_kind_or_number_are_refused(columns):
    with pytest.raises(IllegalMove, match="whole-number columns"):
        step(Positions.of(SAMPLE[:1]), columns, game_draws([0], [1]), RULES)


@pytest.mark.parametrize("column", [-128, -61, -1, 7, 8, 67, 127])
def test_a_byte_that_names_no_column_is_refused(column):
    """Bytes reach the kernel unclipped, where a shift by 67 might act like one by 3."""
    batch = Positions.of([Position("8888888", 3, 5)] * 2)
    columns = np.int8([3, 0, column])[::2]
    with pytest.raises(IllegalMove, match=f"column {column} cannot be played"):
        step(batch, columns, game_draws([0, 1], [1, 1]), RULES)
