"""A user's switch rule, trigger and race rule; and a user's policy among other policies."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from drop7 import Position, Positions, SettingError
from experiments.config.load import load_job
from experiments.storage.fingerprint import fingerprint, user_code_parts
from policies.user.adapters import UserCodeError
from tests.samples import EXAMPLES, RULES, play, played_positions, refuse_impure, shipped

BATCH = Positions.of(played_positions(30, 3))
ROWS = np.arange(len(BATCH))
SWITCH = ("switch.rule=python", "switch.target=mine.py:rule")
RACE, TRIGGER = ("race.target=mine.py:rule",), ("trigger_rule.target=mine.py:rule",)
QUICK = ("seeds.games=2", "rules.max_moves=12", "workers=1", "--json")
COPIES = """
import numpy as np
from policies import first_best, lower_bound, tape_mean

def switch(returns, base, block_size, tie_order):
    gains = returns - returns[np.arange(len(base)), base][:, None]
    bounds = lower_bound(tape_mean(gains.reshape(len(base), 7, -1, block_size)), 0.8)
    return np.where((bounds > 0).any(axis=1), first_best(bounds, tie_order), base)

def race(returns, base, tie_order):
    leaders = first_best(tape_mean(returns), tie_order)
    leads = returns[np.arange(len(base)), leaders][:, None] - returns
    return (lower_bound(leads, 0.85) < -300) | (np.arange(7) == leaders[:, None])

def trigger(positions):
    return positions.heights.max(axis=1) >= 4
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def write(source):
    Path("mine.py").write_text(f"import numpy as np\n{source}")


def overrides(*words, policy="rollout"):
    return [f"candidate={policy}", *(f"candidate.{word}" for word in words)]


def settings(*words, policy="rollout"):
    return load_job(None, overrides(*words, policy=policy)).common.candidate


def decide(*words, policy="rollout", batch=BATCH):
    return settings(*words, policy=policy).build(RULES).decide(batch, reasons=True)


@pytest.mark.slow
def test_python_copies_of_the_built_in_rules_play_the_same_games():
    write(COPIES)
    own = "switch.target=mine.py:switch", "race.target=mine.py:race", "switch.rule=python"
    copy = settings(*own, "trigger_rule.target=mine.py:trigger")
    games, counters = play(copy.build(RULES), [1, 2, 3])
    expected_games, expected = play(settings("trigger=4").build(RULES), [1, 2, 3])
    assert games == expected_games
    assert all(counters[name] == expected[name] > 10 for name in ("switches", "triggers", "moves"))


def test_a_switch_rule_sees_the_return_of_each_tape_by_real_column():
    seen = {}

    def rule(returns, base, positions):
        seen.update(returns=returns, base=base, positions=positions)
        return np.isfinite(returns[:, :, 0]).argmax(axis=1)

    own = {"candidate": {"policy": "rollout", "switch": {"rule": "python", "target": rule}}}
    columns = load_job(None, settings=own).common.candidate.build(RULES).choose(BATCH)
    assert columns.tolist() == BATCH.legal.argmax(axis=1).tolist()
    returns, asked = seen["returns"], seen["positions"]
    usual = decide(batch=asked).reasons
    assert seen["base"].tolist() == shipped("learned").build(RULES).choose(asked).tolist()
    assert np.array_equal(np.isfinite(returns).sum(axis=2), np.nan_to_num(usual["tapes"]))
    assert np.allclose(np.nanmean(returns[asked.legal], axis=1), usual["values"][asked.legal])


@pytest.mark.parametrize("policy", ["rollout", "rollout_pi"])
def test_columns_share_their_luck_only_with_common_random_numbers(policy):
    """On a symmetric board with no reveals, mirrored columns differ by their tapes alone."""
    empty = Positions.of([Position("0" * 49, disc, 5) for disc in range(2, 8)])
    words = "base=centre", "continuation=learned", "tail=learned", "horizon=4", "race.rounds=1"
    words += "tapes=14", "trigger=0", "candidates=7", "band=none"
    gaps = {}
    for shared in (True, False):
        values = decide(*words, f"common_random_numbers={shared}", policy=policy, batch=empty)
        gaps[shared] = np.abs(values.reasons["values"] - values.reasons["values"][:, ::-1]).max()
    assert gaps[True] < 1 < gaps[False]


@pytest.mark.slow
def test_tapes_of_their_own_leave_a_policy_pure_and_give_it_another_hash():
    own = "common_random_numbers=false"
    values = decide(own).reasons["values"]
    backwards = decide(own, batch=BATCH[ROWS[::-1]]).reasons["values"]
    assert np.array_equal(values, backwards[::-1], equal_nan=True)
    assert fingerprint(settings(own), RULES).player != fingerprint(settings(), RULES).player


def test_a_rollout_counts_as_a_users_code_only_with_a_rule_whose_edits_change_its_hash():
    assert user_code_parts(settings()) == []
    hashes = set()
    for words in (SWITCH, RACE, TRIGGER):
        for answer in (1, 2):
            write(f"def rule(*arrays): return {answer}")
            assert len(user_code_parts(settings(*words))) == 1
            hashes.add(fingerprint(settings(*words), RULES).player)
    assert len(hashes) == 6


@pytest.mark.parametrize(
    ("words", "answer", "message"),
    [
        (SWITCH, "None", "returned None, not a whole column for each position"),
        (SWITCH, "arrays[1] * 1.0", "returned float64 of shape"),
        (SWITCH, "arrays[1] * 0 + 7", r"returned 7, not one of the columns \[.*\] rolled out"),
        (SWITCH, "1 // 0", "mine.py, line 2, in rule: ZeroDivisionError"),
        (RACE, "arrays[0][:, :, 0] > 1e99", "kept none of the columns"),
        (RACE, "arrays[1]", "not True or False for each column"),
        (TRIGGER, "True", "returned True, not True or False for each position"),
    ],
)
def test_a_wrong_answer_is_never_used(words, answer, message):
    write(f"def rule(*arrays): return {answer}")
    with pytest.raises(UserCodeError, match=message):
        decide(*words)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (SWITCH[:1], "candidate.switch.target: is needed with rule python"),
        (SWITCH[1:], "candidate.switch.rule: must be python"),
        ((*SWITCH, "switch.threshold=5"), "candidate.switch.threshold: is part of the built-in"),
        ((*SWITCH, "switch.target=mine.py:rul"), "switch.target: mine.py has no function"),
        ((*SWITCH, "switch.args.sise=1"), "did you mean args.size?"),
        ((*RACE, "race.rounds=1"), "candidate.race.rounds: must be 2 or more"),
        (("race.args.size=1",), "candidate.race.target: is needed"),
        (TRIGGER, "trigger_rule.args: rule (mine.py, line 2) cannot be called with positions"),
        (("base=python", "base.target=mine.py:pick", "candidates=3"), "values its columns"),
    ],
)
def test_bad_settings_are_refused_before_any_game(run, words, message):
    write("def rule(returns, base, size=0): return base\ndef pick(p): return p.legal_columns[0]")
    done = run(*overrides(*words))
    assert (done.status, message in done.err) == (2, True), done.err
    assert not list(Path().glob("results/runs/*"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "answer"),
    [
        (SWITCH, "np.nanargmax(x[:, :, 0] + 1e6 * np.random.rand(len(x), 7), axis=1)"),
        (
            RACE,
            "(len(x) > 1) | (np.arange(7) != more[0][:, None] - 1)",
        ),
        (TRIGGER, "np.random.rand(len(x)) < 0.5"),
    ],
    ids=["switch", "race", "trigger"],
)
def test_an_impure_rule_is_refused(words, answer):
    write(f"def rule(x, *more): return {answer}")
    settings(*words).build(RULES).choose(BATCH)
    with pytest.raises(SettingError, match="the rollout with rule gave"):
        refuse_impure(load_job(None, overrides(*words)).common, pytest.fail)


@pytest.mark.slow
def test_a_run_with_rules_and_given_policies_reproduces_from_another_folder(
    run, command, monkeypatch, tmp_path
):
    shutil.copytree(EXAMPLES, "study")
    slow = "switch.target=study/my_rules.py:wins_most_tapes", "switch.rule=python", "tapes=14"
    slow += "race.target=study/my_rules.py:near_the_best", "trigger_rule.args.discs=3"
    slow += ("trigger_rule.target=study/my_rules.py:crowded",)
    words = "target=study/my_guided_policy.py:Careful", "policies.quick=centre"
    words += "policies.slow=rollout", *(f"policies.slow.{word}" for word in slow)
    (first,) = run(*overrides(*words, policy="python"), *QUICK).summaries
    assert first["caveats"] == []
    (tmp_path / "elsewhere").mkdir()
    shutil.move(first["run_dir"], "elsewhere/saved")
    shutil.rmtree("study")
    monkeypatch.chdir("elsewhere")
    done = command("reproduce", "saved", "tracking.enabled=false", "workers=1")
    assert done.status == 0, done.out + done.err
    (again,) = Path("results/runs").iterdir()
    assert [file.name for file in again.glob("*.py")] != []
    assert load_job(again / "config.yaml").common.candidate.policies["slow"].tapes == 14


@pytest.mark.slow
def test_a_policy_is_given_built_policies_whose_settings_are_in_its_hash():
    words = f"target={EXAMPLES}/my_guided_policy.py:Careful", "policies.quick=centre"
    words += "policies.slow.depth=1", "policies.slow=fair"
    quick, slow = decide(policy="centre").columns, decide("depth=1", policy="fair").columns
    expected = np.where(BATCH.countdowns == 1, slow, quick)
    assert decide(*words, policy="python").columns.tolist() == expected.tolist() != quick.tolist()
    both = (settings(*words, f"policies.slow.depth={depth}", policy="python") for depth in (1, 2))
    assert len({fingerprint(each, RULES).player for each in both}) == 2


def test_a_functions_values_pick_its_column_and_a_rollouts_candidates():
    write("def worth(p): return [0, 1, 2, 3, 4, 5, 6]")
    own = decide("target=mine.py:worth", policy="python")
    values = np.where(BATCH.legal, np.arange(7.0), np.nan)
    assert np.array_equal(own.reasons["values"], values, equal_nan=True)
    assert own.columns.tolist() == np.nanargmax(values, axis=1).tolist()
    tapes = decide("base=python", "base.target=mine.py:worth", "candidates=2").reasons["tapes"]
    for position, played in zip(BATCH, tapes > 0, strict=True):
        if len(position.legal_columns) > 1:
            assert np.flatnonzero(played).tolist() == sorted(position.legal_columns)[-2:]


def test_explain_says_which_of_the_users_rules_decided(command):
    write("def rule(returns, base): return base\ndef never(ps): return np.zeros(len(ps), bool)")
    asked = "explain", "8888888", "disc=4", "countdown=5", "policy=rollout"
    assert "your switch rule chose" in command(*asked, *(f"policy.{w}" for w in SWITCH)).out
    assert "Your trigger is off" in command(*asked, "policy.trigger_rule.target=mine.py:never").out


@pytest.mark.slow
def test_a_users_policy_can_teach_only_if_it_values_its_columns(command):
    write("def worth(p): return [0, 1, 2, 3, 2, 1, 0]\ndef pick(p): return p.legal_columns[0]")
    words = "train", "method=expert", "method.teacher=python", "laps=1", "trial_games=2", "--json"
    words += "width=64", "tracking.enabled=false"
    (taught,) = command(*words, "method.teacher.target=mine.py:worth").summaries
    assert taught["laps"][0]["samples"] > 1000
    refused = command(*words, "method.teacher.target=mine.py:pick")
    assert refused.status == 2 and "method.teacher: needs a policy that values" in refused.err
