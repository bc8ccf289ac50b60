import random

import pytest

from drop7 import IllegalMove, Position, Rules
from drop7.rounds import HiddenTapes, Round
from drop7.waves.cascade import Frame, Hidden, unfold
from drop7.waves.game import Game
from tests.reference import engine
from tests.samples import RULES, parts, played_positions, wild_positions

SAMPLE = wild_positions(300, 11) + played_positions(200, 12)


def as_reference(move):
    counts = move.count("clear"), move.clears, move.reveals, move.count("wave")
    return move.board, move.countdown, move.points, move.over, bool(move.count("rise")), *counts


def test_a_move_with_reveals_in_order_ends_as_the_reference_says():
    rng = random.Random(1)
    for position in SAMPLE:
        column, values = rng.choice(position.legal_columns), rng.choices(range(1, 8), k=64)
        expected = engine.play(*parts(position), column, iter(values))
        assert as_reference(unfold(position, column, iter(values), RULES)) == expected


def test_a_move_with_values_under_the_discs_ends_as_the_reference_says():
    rng = random.Random(2)
    for position in SAMPLE:
        column, row = rng.choice(position.legal_columns), rng.choices(range(1, 8), k=7)
        under = [rng.randint(1, 7) if code in "89" else 0 for code in position.board]
        expected, _ = engine.play_hidden(position.board, under, *parts(position)[1:], column, row)
        assert as_reference(unfold(position, column, Hidden(under, row), RULES)) == expected


def test_the_frames_show_the_drop_each_wave_and_the_rise():
    board = engine.board
    move = unfold(Position("0030000/0380000", 3, 1), 3, iter([2]), RULES)
    assert move.frames == [
        Frame("drop", board("0030000/0383000"), cells=(45,)),
        Frame("wave", board("0030000/0323000"), 2 * 7, cells=(43, 45), revealed=(44,)),
        Frame("wave", board("0030000/0020000"), 39, cells=(44,)),
        Frame("rise", board("0030000/8888888"), 17_000),
    ]


def test_a_full_column_cannot_be_played():
    with pytest.raises(IllegalMove):
        unfold(Position("8000000/" * 7, 1, 3), 0, iter([]), RULES)


@pytest.mark.parametrize("rules", [RULES, Rules(level_bonus=7000, max_moves=12)])
def test_whole_games_match_the_reference(rules):
    for seed in (0, 0xA51D0000, 0xFFFFFFFF):
        rng, game = random.Random(seed), Game(seed, rules)
        while not game.ended:
            game.play(rng.choice(game.position.legal_columns))
        columns = (move.column for move in game.moves)
        expected = engine.play_game(
            seed, lambda *_, columns=columns: next(columns), rules.level_bonus, rules.max_moves
        )
        assert game.totals() | {"columns": expected.columns} == expected._asdict()


def test_a_game_follows_a_tape_with_a_value_under_each_gray_disc():
    rng, rows = random.Random(3), Round.from_seed(3).rows
    game, under = Game(3, RULES, HiddenTapes()), [0] * 42 + list(rows[0])
    while not game.ended:
        position, row = game.position, rows[len(game.moves) // 5 + 1]
        column = rng.choice(position.legal_columns)
        expected, under = engine.play_hidden(
            position.board, under, *parts(position)[1:], column, row
        )
        assert as_reference(game.play(column)) == expected
    assert game.totals()["reveals"] >= 5


def test_a_move_that_the_engine_contradicts_is_never_shown(monkeypatch):
    monkeypatch.setattr("drop7.waves.cascade.isqrt", lambda _: 8)
    game = Game(0, RULES)
    with pytest.raises(RuntimeError, match="the engine differ"):
        while not game.ended:
            game.play(game.position.legal_columns[0])
