"""`eliminate=true`: a sweep's variants play in step, and each stops once it is not the best."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import experiments
from docs.figures.error_rates import raced
from experiments.gates.elimination import beaten, likely_stops, race_looks
from experiments.storage.game_store import GameStore
from experiments.storage.record import summary_text
from policies import FairSettings

GRID = sorted((Path(__file__).parents[4] / "results/findings/games_grid").glob("*/"))
FAIR = "{policy: fair, depth: 1}"
STUDY = f"""
name: race
baseline: centre
gate: better
eliminate: true
workers: 1
tracking: {{enabled: false}}
seeds: {{games: 40}}
sweep:
  candidate: [random, {FAIR}, learned, centre]
"""


@pytest.fixture
def race(command):
    Path("race.yaml").write_text(STUDY)
    return lambda *words: command("run", "race.yaml", *words, "--json")


def stops(done):
    assert done.status == 0, done.err
    return [each["candidate"]["games"] for each in done.summaries]


def figures(done):
    return [experiments.load_run(each["run_dir"]).figures() for each in done.summaries]


def test_the_looks_share_the_error_and_do_not_move_with_the_games():
    few, many = race_looks(128), race_looks(10_000_000)
    assert list(few) == [16, 24, 32, 48, 64, 96] and few.items() <= many.items()
    assert 0.049 < sum(1 - each for each in many.values()) < 0.05
    assert race_looks(16) == {}


def test_a_drop_needs_at_least_scipys_paired_t_test_and_pairs_that_differ():
    rng, outcomes = np.random.default_rng(0), set()
    for gap in np.linspace(0, 2, 40):
        scores = rng.normal([[gap], [0]], 1, (2, 32))
        dropped = beaten(scores, scores, 5, 0.99) == {1: 0}
        assert not dropped or stats.ttest_rel(*scores, alternative="greater").pvalue < 0.01 / 4
        outcomes.add(dropped)
    assert outcomes == {True, False}
    raw = np.zeros((2, 32))  # the same games, which their adjustments tell apart
    assert beaten(raw + rng.normal([[9], [0]], 1, (2, 32)), raw, 2, 0.99) == {}


def test_the_published_grid_keeps_its_winner_for_a_third_of_the_games_as_a_pilot_foretells():
    scores = np.array([experiments.load_run(x).rows()["candidate"]["adjusted_score"] for x in GRID])
    played = raced(scores.astype(float))
    assert np.flatnonzero(played == 192).tolist() == [scores.mean(axis=1).argmax()]
    assert played.sum() <= scores.size / 3
    assert likely_stops(scores[:, -32:], 192).sum() == pytest.approx(played.sum(), rel=0.35)
    equals = np.random.default_rng(0).permuted(scores[0]).reshape(6, 32)
    assert set(likely_stops(equals, 192)) == {192}


def test_losers_stop_without_a_verdict_and_a_survivor_is_judged_as_without_a_race(race, command):
    done, whole = race(), race("eliminate=false", "results_dir=whole")
    random, fair, learned, centre = done.summaries
    scores = [experiments.load_run(x["run_dir"]).rows()["candidate"] for x in whole.summaries]
    assert stops(done) == raced(np.array([x["score"] for x in scores], float)).tolist()
    assert (stops(done)[2], stops(whole)) == (40, [40] * 4) and max(stops(done)[::3]) <= 24
    assert figures(done)[2] == figures(whole)[2] and learned["verdict"] == "pass"
    assert whole.summaries[1]["verdict"] == "pass" and stops(done)[1] < 40
    for loser in (random, fair, centre):
        assert loser["verdict"] == "inconclusive" and loser["elimination"]["by"]
        assert loser["elimination"]["dropped_at"] == loser["baseline"]["games"]
        assert "dropped" in {each["kind"] for each in loser["caveats"]}
    assert sum(x["games_played"] for x in done.summaries) < sum(stops(done)) + 41
    assert experiments.compare("race").table()["run"][0] == learned["id"]
    assert (
        "repeat its sweep with eliminate=false" in Path(fair["run_dir"], "report.html").read_text()
    )
    assert "eliminate" not in command("run", "--cfg", "job").out


def test_a_race_depends_only_on_its_seeds(race, monkeypatch):
    expected, add, calls = figures(race("results_dir=unbroken")), GameStore.add, []

    def interrupted(*arguments):
        add(*arguments)
        calls.append(1)
        if len(calls) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(GameStore, "add", interrupted)
    assert race().status == 130
    assert figures(resumed := race()) == expected
    assert all(each["preregistered"] for each in resumed.summaries)
    assert [each["games_played"] for each in race().summaries] == [0] * 4
    assert figures(race("reuse=false")) == expected
    race("seeds.games=20", "results_dir=grown")
    assert stops(race("results_dir=grown")) == stops(resumed)


def test_a_race_of_rollouts_reproduces_whole_and_by_variant_and_notices_a_wrong_drop(command):
    quiet = "workers=1", "tracking.enabled=false"
    words = "name=race", "candidate=rollout", "candidate.tapes=7", "candidate.horizon=1"
    words += "candidate.trigger=7", "candidate.base=random,learned", "baseline=centre"
    words += (
        "baseline_factor=2",
        "rules.max_moves=60",
        "luck_adjust=true",
        "luck.depth=1",
        "seeds.games=20",
    )
    loser, winner = experiments.run_sweep(*words, *quiet, eliminate=True)
    assert [x.summary["baseline"]["games"] for x in (loser, winner)] == [32, 40]
    assert command("reproduce", loser.folder, *quiet, "results_dir=other").status == 0
    assert command("reproduce", loser.folder, *quiet, "--games", 2).status == 0
    done = command("reproduce", "race", *quiet)
    assert done.status == 0 and "the drops of race-" in done.out

    file = loser.folder / "summary.json"
    summary = {key: x for key, x in json.loads(file.read_text()).items() if key != "check"}
    summary["elimination"]["dropped_at"] = None
    file.write_text(summary_text(summary))
    assert [x["matches"] for x in command("reproduce", "race", *quiet, "--json").summaries] == [
        *(True, True, False)
    ]


def test_no_variant_stays_dropped_by_one_that_fails_later(race, monkeypatch):
    def build(settings, rules, build=FairSettings.build):
        policy = build(settings, rules)
        if notes:
            policy.choose = lambda positions: 1 / 0
        return policy

    notes = []  # the first tells of the first drops
    Path("race.yaml").write_text(STUDY.replace("learned, centre", "{policy: random, salt: 1}"))
    with monkeypatch.context() as patch:
        patch.setattr(FairSettings, "build", build)
        patch.setattr("experiments.cli.observer.Terminal.note", lambda _, x: notes.append(x))
        broken = race()
    assert broken.status == 1 and notes[0] == "After 16 seeds: 2 dropped, 1 left."
    assert [each["elimination"]["dropped_at"] for each in broken.summaries] == [None, None]
    mended = stops(race())
    assert mended[1] == 40 > max(mended[::2])
    assert len(experiments.load_runs()) == 3


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("gate=better_sequential", "sequential gate"),
        ("-m baseline=centre,random", "differ in baseline"),
        ("-m seeds.games=20,30", "differ in seeds"),
        ("-m eliminate=true,false", "differ in eliminate"),
    ],
)
def test_what_cannot_race_is_refused_by_name(race, command, words, problem):
    for done in (race(*words.split()), command("plan", "race.yaml", *words.split())):
        assert done.status == 2 and "eliminate" in done.err and problem in done.err
    assert not Path("results").exists()


@pytest.mark.parametrize("words", ["audit", "tune candidate.horizon=1,2"])
def test_other_kinds_refuse_it(command, words):
    done = command(*words.split(), "eliminate=true")
    assert done.status == 2 and "eliminate: would have no effect" in done.err


def test_a_race_that_can_drop_nothing_says_so(race):
    assert "first look is after 16" in race("seeds.games=2").err
    assert "only one variant" in race("candidate=random").err


def test_plan_says_what_a_race_is_likely_to_save(race, command):
    done = command("plan", "race.yaml", "--effect", "20%")
    assert "With seeds.games=40, eliminate=true is likely to drop" in done.out
    rows = [x["elimination"] for x in command("plan", "race.yaml", "--json").summaries]
    assert [each["games"] == each["of"] for each in rows] == [False, False, True, False]
    blind = command("plan", "race.yaml", "--pilot", 0, "results_dir=empty")
    assert "likely to save, add --pilot" in blind.out
