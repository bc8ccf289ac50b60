from dataclasses import asdict
from importlib.resources import files

import numpy as np
import pytest

from drop7 import Rules, SettingError
from experiments.config.load import load_job
from experiments.gates import judge, parse_gate, shipped_gate
from experiments.gates.gate import SHIPPED_HASHES
from experiments.statistics.bounds import Bootstrap
from experiments.statistics.summary import summarise
from tests.experiments.published_games import (
    ROLLOUT_PI,
    VETO_EXTENSION,
    VETO_PILOT,
    VETO_RETEST,
    arm,
)


def gate_of(*conditions, **settings):
    return parse_gate({"name": "mine", "conditions": conditions, **settings})


def judged(gate, candidate, baseline=None, **rules):
    summary = summarise(candidate, baseline, gate.bootstrap)
    return judge(gate, summary | {"rules": asdict(Rules(**rules))})


def failed(result):
    return [c["condition"].split()[0] for c in result["gate"]["conditions"] if c["holds"] is False]


def noisy_pair(games, gain, sd):
    """Arms whose differences have exactly this mean, and about this spread."""
    baseline = np.full(games, 300_000)
    return arm(baseline + gain + sd * (-1) ** np.arange(games)), arm(baseline)


def test_no_shipped_gate_has_changed():
    names = {path.name.removesuffix(".yaml") for path in (files("conf") / "gate").iterdir()}
    assert names - {"none"} == set(SHIPPED_HASHES)
    assert {shipped_gate(name).name: shipped_gate(name).hash for name in SHIPPED_HASHES} == (
        SHIPPED_HASHES
    )


def test_the_retest_fails_all_five_conditions_and_not_for_lack_of_switches():
    result = judged(shipped_gate("veto_retest"), *VETO_RETEST)
    assert [c["holds"] for c in result["gate"]["conditions"]] == [False] * 6 + [True]
    assert (result["verdict"], result["underpowered"]) == ("fail", True)


def test_public_rollout_policy_iteration_fails_all_four_conditions():
    result = judged(shipped_gate("rollout_pi"), *ROLLOUT_PI)
    assert (result["verdict"], len(failed(result)), result["underpowered"]) == ("fail", 4, True)


def test_the_extension_fails_on_the_worse_half_and_joint_wins():
    result = judged(shipped_gate("veto_extension"), *VETO_EXTENSION)
    assert failed(result) == ["paired.worse_half_score_ratio", "paired.joint_wins"]


def test_the_pilots_one_pair_fails_nothing_but_cannot_settle_its_gate():
    result = judged(shipped_gate("veto_pilot"), *VETO_PILOT)
    assert [c["holds"] for c in result["gate"]["conditions"]] == [True] * 5 + [None]
    assert result["verdict"] == "inconclusive"


def test_the_million_point_gate_needs_its_games_and_the_standard_rules():
    gate = shipped_gate("million")
    assert gate.bootstrap == Bootstrap(resamples=100_000, score_seed=0xD7B0057A)
    scores = np.random.default_rng(0).integers(900_000, 1_500_000, 256)
    assert judged(gate, arm(scores))["verdict"] == "pass"
    assert failed(judged(gate, arm(scores[:16]), level_bonus=70_000, max_moves=9_000)) == [
        "candidate.games",
        "rules.level_bonus",
        "rules.max_moves",
    ]


def test_equal_policies_are_called_better_about_one_time_in_twenty():
    rng, gate = np.random.default_rng(1), shipped_gate("better")
    runs = 100_000 + rng.exponential(200_000, (600, 2, 32)).astype(int)
    unsampled = Bootstrap(resamples=0)
    verdicts = [judge(gate, summarise(arm(a), arm(b), unsampled))["verdict"] for a, b in runs]
    assert 0.025 < verdicts.count("pass") / len(runs) < 0.075


def test_a_verdict_says_what_was_needed_and_what_was_seen():
    result = judged(gate_of("candidate.mean_score>=baseline.mean_score"), arm([1, 3]), arm([4, 6]))
    assert result["gate"]["conditions"] == [
        {
            "condition": "candidate.mean_score >= baseline.mean_score",
            "seen": 2,
            "comparison": ">=",
            "needed": 5,
            "holds": False,
        }
    ]


@pytest.mark.parametrize(
    ("conditions", "verdict"),
    [
        (["paired.wins >= 1", "paired.wins <= 1", "paired.wins == 1", "0 < paired.wins"], "pass"),
        (["paired.wins > 1"], "fail"),
        (["paired.wins < 1"], "fail"),
        (["paired.wins >= 1", "paired.lower > 0"], "inconclusive"),
        (["paired.wins > paired.lower"], "inconclusive"),
        (["paired.wins >= 2", "paired.lower > 0"], "fail"),
    ],
)
def test_verdicts_on_one_won_game(conditions, verdict):
    assert judged(gate_of(*conditions), arm([2]), arm([1]))["verdict"] == verdict


@pytest.mark.parametrize(
    ("condition", "games", "gain", "underpowered"),
    [
        ("paired.lower > 0", 32, 10_000, True),  # detects 72,000; a tenth of the score is 30,000
        ("paired.lower > 0", 256, 10_000, False),  # detects 25,000
        ("paired.lower > 0", 32, 200_000, False),  # a gap this wide needs few games
        ("paired.lower > 0", 8, 900_000, True),
        ("paired.score_ratio >= 1.02", 256, 10_000, True),
        ("paired.score_ratio >= 1.3", 32, 80_000, False),
        ("paired.score_diff > 5000", 256, 10_000, True),
        ("candidate.mean_score > baseline.mean_score", 32, 10_000, True),
        ("paired.wins >= 20", 32, 10_000, True),
        ("candidate.lower > 300000", 32, 10_000, True),
        ("candidate.lower > 1000000", 32, 10_000, False),
    ],
)
def test_a_run_is_underpowered_when_noise_hides_the_effect(condition, games, gain, underpowered):
    result = judged(gate_of(condition), *noisy_pair(games, gain, sd=160_000))
    assert result["underpowered"] is underpowered


@pytest.mark.parametrize(
    "text",
    [
        "paired.lower",
        "paired.lower = 0",
        "paired.lower > 1,000",
        "paired.lower > 1e999",
        "paired.lower > 0 and paired.wins > 3",
        "0 < paired.lower < 9",
        "len('abc') > 0",
        "paired.lower > paired.lower",
        "1 > 0",
        5,
    ],
)
def test_anything_but_one_comparison_is_refused(text):
    with pytest.raises(SettingError) as refusal:
        gate_of(text)
    assert (refusal.value.setting, repr(text) in refusal.value.problem) == ("gate.conditions", True)


@pytest.mark.parametrize(
    ("change", "setting"),
    [
        ({"name": " "}, "gate.name"),
        ({"name": "two\nlines"}, "gate.name"),
        ({"conditions": []}, "gate.conditions"),
        ({"condition": []}, "gate.condition"),
        ({"bootstrap": 5}, "gate.bootstrap"),
        ({"bootstrap": {"resamples": 0}}, "gate.bootstrap.resamples"),
        ({"bootstrap": {"score_seed": "0x100000000"}}, "gate.bootstrap.score_seed"),
    ],
)
def test_a_malformed_gate_is_refused_by_setting(change, setting):
    with pytest.raises(SettingError) as refusal:
        load_job(settings={"gate": {"name": "mine", "conditions": ["paired.lower > 0"]} | change})
    assert refusal.value.setting == setting


@pytest.mark.parametrize(
    ("condition", "counters", "message"),
    [
        ("paired.lowr > 0", ((), ()), "did you mean paired.lower?"),
        ("paired.wins > paired.loses", ((), ()), "did you mean paired.losses?"),
        ("paired.lower > 0", ((), None), "needs a baseline"),
        ("baseline.rollout.triggers > 0", (["triggers"], ()), "a rollout policy as the baseline"),
        ("candidate.rollout.trigger > 0", (["triggers"], ()), "mean candidate.rollout.triggers?"),
        ("candidate.nodes > 0", (["nodes"], ()), "did you mean candidate.counters.nodes?"),
    ],
)
def test_a_statistic_that_the_run_will_lack_is_refused_beforehand(condition, counters, message):
    with pytest.raises(SettingError) as refusal:
        gate_of(condition).check_statistics(*counters)
    assert message in refusal.value.problem


def test_the_hash_follows_meaning_and_not_spelling():
    gate = gate_of("paired.lower > 1000", "paired.bootstrap_lower > 0")
    assert gate_of("-0.0<paired.bootstrap_lower", " paired.lower>1e3").hash == gate.hash
    assert parse_gate(gate.to_config()) == gate
    assert gate_of("paired.lower >= 1000", "paired.bootstrap_lower > 0").hash != gate.hash
    assert parse_gate(gate.to_config() | {"bootstrap": {"score_seed": 1}}).hash != gate.hash
