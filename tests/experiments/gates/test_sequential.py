from pathlib import Path

import numpy as np
import pytest

from drop7 import SettingError
from experiments import load_run
from experiments.config.load import load_job
from experiments.gates import judge, parse_gate, shipped_gate
from experiments.statistics.bounds import Bootstrap
from experiments.statistics.summary import summarise
from tests.experiments.published_games import arm
from tests.experiments.statistics.slow_bounds import slow_bounds

GATE = shipped_gate("better_sequential")
SEEDS = ("seeds.games=1000", "seeds.start=0x100")
# Random leads centre by about 18,000, so this bar takes a few looks to clear.
CLOSE = (*SEEDS, "gate.name=mine", "gate.conditions=[paired.lower>10000]", "gate.sequential=true")


def sequential(*conditions, setting=True):
    gate = {"name": "mine", "conditions": conditions, "sequential": setting}
    return load_job(settings={"gate": gate}).common.gate


def stopped(differences, gate=GATE):
    for count in gate.looks(len(differences)):
        baseline = np.full(count, 300_000)
        plain = summarise(
            arm(baseline + differences[:count]), arm(baseline), Bootstrap(resamples=0)
        )
        if (result := judge(gate, plain, len(differences)))["verdict"] != "inconclusive":
            break
    return result


def noise(games):
    return 100_000 * (-1) ** np.arange(games)


@pytest.mark.parametrize(
    ("planned", "looks"),
    [(32, [32]), (62, [62]), (256, [32, 64, 128, 256]), (1000, [32, 63, 125, 250, 500, 1000])],
)
def test_the_looks_halve_down_to_the_first_and_spend_five_percent_in_all(planned, looks):
    schedule = GATE.looks(planned)
    assert list(schedule) == looks
    assert sum(1 - confidence for confidence in schedule.values()) == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("differences", "verdict", "games"),
    [
        (noise(256) + 90_000, "pass", 32),
        (noise(256) + 30_000, "pass", 128),  # an ordinary bound would have passed at 64
        (noise(256) - 40_000, "fail", 64),
        (noise(256) + 10_800, "inconclusive", 256),  # and here at the end
        (np.zeros(256, int), "inconclusive", 256),  # ties alone decide nothing
    ],
)
def test_a_run_stops_at_the_first_look_that_decides_it(differences, verdict, games):
    result = stopped(differences)
    assert (result["verdict"], result["gate"]["sequential"]["stopped_at"]) == (verdict, games)


def test_the_bound_at_a_look_has_that_looks_error_and_is_the_one_saved():
    differences = noise(256) + 30_000
    low, _ = slow_bounds(differences[:128], confidence=1 - 0.05 * (1 / 4 - 1 / 16))
    result = stopped(differences)
    assert (
        result["gate"]["conditions"][0]["seen"] == result["paired"]["lower"] == pytest.approx(low)
    )


def test_every_bound_must_hold_at_one_look():
    gate = sequential("paired.lower > -20000", "paired.upper < 20000")
    result = stopped(noise(1024), gate)
    assert (result["verdict"], result["gate"]["sequential"]["stopped_at"]) == ("pass", 256)


@pytest.mark.parametrize(
    "condition",
    [
        "paired.score_diff > 0",
        "paired.upper > 0",
        "paired.bootstrap_lower > 0",
        "paired.wins >= 20",
        "candidate.lower > baseline.upper",
    ],
)
def test_a_condition_that_more_looks_would_flatter_is_refused(condition):
    with pytest.raises(SettingError, match="repeated looks"):
        sequential("paired.lower > 0", "rules.max_moves == 2000", condition)


def test_early_stopping_is_part_of_the_frozen_gate():
    settings = ("false", None, "true", {"first_look": "32"}, {"first_look": 64})
    gates = [sequential("paired.lower > 0", setting=each) for each in settings]
    hashes = [gate.hash for gate in gates]
    assert hashes[0] == hashes[1] != hashes[2] == hashes[3] != hashes[4]
    assert [parse_gate(gate.to_config()) for gate in gates] == gates


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("gate=better_sequential seeds.games=31", "first look"),
        ("gate=better gate.name=x gate.sequential.first_look=16", "gate.sequential.first_look"),
        ("gate=better gate.sequential=true seeds.games=64", "frozen"),
    ],
)
def test_bad_early_stopping_is_refused_before_any_game(run, words, message):
    done = run(*words.split())
    assert (done.status, message in done.err, list(Path().iterdir())) == (2, True, [])


@pytest.mark.slow
def test_where_a_run_stops_depends_on_neither_workers_nor_the_store(run, command):
    (first,) = run(*CLOSE, "workers=1", "--json").summaries
    games = first["gate"]["sequential"]["stopped_at"]
    assert 32 < games < 1000
    assert (first["seeds"]["games"], first["games_played"]) == (games, 2 * games)

    (full,) = run(*SEEDS, "results_dir=full", "--json").summaries
    ours, theirs = (rows["score"] for rows in load_run(full["run_dir"]).rows().values())
    assert stopped(ours - theirs, sequential("paired.lower>10000"))["paired"]["games"] == games
    config = Path(first["run_dir"], "config.yaml")
    others = [
        *run(*CLOSE, "results_dir=full", "--json").summaries,
        *command(
            "run", config, "reuse=false", "workers=3", "tracking.enabled=false", "--json"
        ).summaries,
    ]
    assert [each["games_played"] for each in others] == [0, 2 * games]
    for each in others:
        assert (each["gate"], each["paired"]) == (first["gate"], first["paired"])
    assert command("reproduce", config.parent, "tracking.enabled=false").status == 0
    assert f"after {games} of 1,000 seeds" in run(*CLOSE).out


@pytest.mark.slow
def test_luck_adjusted_scores_are_the_same_in_looks_as_all_at_once(run):
    words = ("baseline=random", "candidate.salt=1", "luck_adjust=true", "rules.max_moves=8")
    words += ("seeds.games=64", "gate=better_adjusted", "--json")
    (looked,) = run(*words, "gate.name=mine", "gate.sequential=true").summaries
    (at_once,) = run(*words).summaries
    for figure in ("score_diff", "sd", "skewness"):  # the bounds differ, to allow for the looks
        assert looked["paired"]["adjusted"][figure] == at_once["paired"]["adjusted"][figure]
