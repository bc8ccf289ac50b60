import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

from drop7 import IllegalMove, SettingError
from tests.reference import engine

ID = "drop7:Drop7-v0"
pytestmark = pytest.mark.filterwarnings("error")


def lowest_open(board, *_):
    return engine.legal_columns(board)[0]


def test_gymnasiums_checker_passes_without_a_warning():
    check_env(gymnasium.make(ID).unwrapped)


@pytest.mark.parametrize(
    "imports",
    [
        "import gymnasium",
        "import drop7; assert not {'gymnasium', 'numpy'} & set(sys.modules);"
        "importlib.util.find_spec('gymnasium'); import gymnasium.spaces",
    ],
)
@pytest.mark.slow
def test_the_id_is_found_whichever_is_imported_first(imports):
    code = f"import sys, importlib.util; {imports}; import drop7; print(gymnasium.spec('Drop7-v0'))"
    assert "drop7.gym" in subprocess.check_output([sys.executable, "-c", code], text=True)


@pytest.mark.slow
def test_drop7_imports_without_gymnasium():
    code = "import drop7, importlib.util as u; print(u.find_spec('gymnasium'), drop7.Rules())"
    root = __file__.removesuffix("tests/drop7/test_gym.py")
    printed = subprocess.check_output([sys.executable, "-ES", "-c", code], text=True, cwd=root)
    assert printed.startswith("None Rules(")


@pytest.mark.parametrize(("seed", "cap"), [(0, 2000), (2**32 - 1, 2000), (7, 12)])
def test_a_seed_plays_the_reference_game_and_a_full_column_gives_way_to_the_lowest(seed, cap):
    env, seen = gymnasium.make(ID, level_bonus=7000, max_moves=cap), []
    game = engine.play_game(
        seed, lambda *shown: seen.append(shown) or lowest_open(*shown), 7000, cap
    )
    (observation, info), total = env.reset(seed=seed), 0
    for number, (board, disc, countdown) in enumerate(seen, 1):
        assert "".join(map(str, observation["board"].ravel())) == board
        assert (observation["disc"], observation["countdown"]) == (disc, countdown)
        assert np.flatnonzero(info["action_mask"]).tolist() == engine.legal_columns(board)
        assert np.array_equal(env.unwrapped.action_masks(), info["action_mask"])
        observation, reward, terminated, truncated, info = env.step(0)
        assert info["illegal"] == (board[0] != "0")
        assert (terminated or truncated) == (number == game.moves)
        total += reward
    assert any(board[0] != "0" for board, *_ in seen)
    assert (total, info["score"], info["moves"]) == (game.score, game.score, game.moves)
    assert (terminated, truncated) == (not game.censored, game.censored)
    assert observation in env.observation_space
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(3)


@pytest.mark.parametrize("action", [-1, 7, 256, 1.5, [1, 2], None])
def test_an_action_off_the_board_is_refused_and_changes_nothing(action):
    env = gymnasium.make(ID).unwrapped
    env.reset(seed=1)
    with pytest.raises(IllegalMove):
        env.step(action)
    assert env.step(3)[4]["moves"] == 1


def test_seeds_that_nobody_named_differ_and_keep_clear_of_the_protected_ones():
    envs, seeds = gymnasium.make_vec(ID, 100), []
    envs.reset(seed=0x7D000000 - 100)
    for _ in range(10):
        envs.reset()
        seeds += envs.game_seeds.tolist()
    assert len(set(seeds)) == 1000
    assert min(seeds) >= 0xE0000000


@pytest.mark.parametrize("limit", [0, -2, 2.5, "10"])
def test_a_time_limit_that_is_no_count_of_steps_is_refused(limit):
    with pytest.raises(SettingError, match="max_episode_steps"):
        gymnasium.make_vec(ID, 2, max_episode_steps=limit)


@pytest.mark.parametrize(
    "limits",
    [
        {"max_moves": 24},
        {"max_episode_steps": 20},  # on which a rise ends some games, which are then both
        {"max_moves": 24, "max_episode_steps": -1, "disable_env_checker": True},
    ],
)
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_vector_environment_equals_single_ones_side_by_side(mode, limits):
    options = limits | {"render_mode": "ansi"}
    fast = gymnasium.make_vec(ID, 5, autoreset_mode=mode, **options)
    slow = gymnasium.make_vec(ID, 5, "sync", {"autoreset_mode": mode}, **options)
    assert type(fast) is not type(slow)
    assert fast.observation_space == slow.observation_space
    assert data_equivalence(fast.reset(seed=11), slow.reset(seed=11), exact=True)
    endings = np.zeros(2, int)
    for actions in np.random.default_rng(0).integers(0, [1, 2, 7, 7, 7], (80, 5)):
        ours, theirs = fast.step(actions), slow.step(actions)
        assert data_equivalence(ours, theirs, exact=True)
        assert fast.render() == slow.render()
        endings += ours[2].sum(), ours[3].sum()
        if mode == AutoresetMode.DISABLED and (ended := ours[2] | ours[3]).any():
            with pytest.raises(gymnasium.error.ResetNeeded):
                fast.step(actions)
            resets = [envs.reset(options={"reset_mask": ended}) for envs in (fast, slow)]
            assert data_equivalence(*resets, exact=True)
    assert endings.all()
    seeds = [5, None, 2**32 - 1, 5, None]
    assert data_equivalence(fast.reset(seed=seeds), slow.reset(seed=seeds), exact=True)


def test_rendering_shows_the_board():
    text, picture = (gymnasium.make(ID, render_mode=mode) for mode in ("ansi", "rgb_array"))
    disc = text.reset(seed=3)[0]["disc"]
    picture.reset(seed=3)
    before = picture.render()
    assert text.render().startswith(f"disc {disc}  countdown 5  score 0\n")
    assert disc > 2  # so it stays where it lands
    text.step(6), picture.step(6)
    assert text.render().splitlines()[6:8] == [f". . . . . . {disc}", "# # # # # # #"]
    assert np.array_equal(picture.render()[192:224, 192:224], before[:32, 96:128])
    assert not np.array_equal(before[192:224, 192:224], before[:32, 96:128])
