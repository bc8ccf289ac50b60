import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drop7 import Games, IllegalMove, Position, Rules
from policies import CentreSettings, RandomSettings
from tests.reference import check_values, engine
from tests.samples import RULES, play, records, seeded

pytestmark = pytest.mark.exact
RANDOM = RandomSettings().build(RULES)


@pytest.mark.parametrize("cohort", check_values.CENTRE_COHORTS)
def test_the_centre_policy_scores_as_published(cohort):
    seeds = range(cohort.first_seed, cohort.first_seed + cohort.games)
    games = play(CentreSettings().build(RULES), seeds)[0].values()
    assert sum(game.score for game in games) == cohort.score
    assert sum(game.moves for game in games) == cohort.moves


@pytest.mark.parametrize("cap", [20, 2000])
def test_whole_games_equal_the_reference(cap):
    games, _ = play(RANDOM, [*range(40), 2**32 - 1], Rules(7000, cap))
    assert any(game.censored for game in games.values()) == (cap == 20)
    for seed, game in games.items():
        columns = map(int, game.columns)
        assert game == engine.play_game(seed, lambda *_, c=columns: next(c), 7000, cap)


@seeded
@given(st.integers(0, 2**32 - 1), st.integers(1, 50_000))
def test_the_score_is_bonuses_plus_wave_points(seed, bonus):
    [game], [unpaid] = (play(RANDOM, [seed], Rules(b))[0].values() for b in (bonus, 0))
    assert game.score - bonus * game.rises == unpaid.score
    assert game.moves // 5 - 1 <= game.rises <= game.moves // 5
    wave_points = unpaid.score - 70_000 * game.board_clears
    assert 7 * game.clears <= wave_points <= 7 * game.max_chain**2.5 * game.clears


def test_a_game_is_the_same_whenever_it_joins_the_batch_and_across_pickling():
    games, finished, waiting = Games(RULES), {}, list(range(60))
    while waiting or len(games):
        games.start(np.array(waiting[:1], np.uint32))
        games, waiting = pickle.loads(pickle.dumps(games)), waiting[1:]
        finished |= records(games.play(RANDOM.choose(games.positions)))
    assert finished == play(RANDOM, range(60))[0]


def test_an_illegal_move_names_its_seed_and_move_and_changes_nothing():
    games = Games(RULES)
    games.start([5, 0xABC])
    games.play([3, 3])
    with pytest.raises(IllegalMove, match="seed 0x00000abc, move 2: column 9 cannot be played on"):
        games.play([3, 9])
    assert games.moves.tolist() == [1, 1]


@pytest.mark.parametrize("seed", [-1, 2**32, 1.5])
def test_a_seed_that_is_not_32_bits_is_refused(seed):
    with pytest.raises(ValueError, match="seeds must be"):
        Games(RULES).start([seed])


def test_one_position_at_a_time_plays_the_same_game():
    [game] = play(RANDOM, [77])[0].values()
    position, score = Position.opening(77), 0
    for move, column in enumerate(game.columns, 1):
        position, points = position.play(int(column), seed=77, move=move)
        score += points
    assert (position, score) == (None, game.score)
