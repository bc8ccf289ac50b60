"""A baseline that plays more seeds than the candidate."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from experiments import load_run
from experiments.config.load import load_job
from experiments.kinds.run.plan import PlanSettings, make_plan, plan_view
from experiments.statistics.bounds import Bootstrap
from experiments.statistics.summary import REQUIRED_COLUMNS, summarise
from tests.experiments.statistics.slow_bounds import slow_bounds

ROLLOUT = ("candidate=rollout", "candidate.horizon=2", "baseline=learned", "rules.max_moves=30")


@pytest.mark.slow
def test_a_run_is_judged_on_group_means_and_every_command_reads_it(run, command):
    words = (*ROLLOUT, "name=wide", "seeds.games=12", "baseline_factor=3", "luck_adjust=true")
    done = run(*words, "gate=better", "seeds.start=fresh")
    assert "The baseline played 36 seeds" in done.out and "48 games played" in done.out
    saved = load_run("wide")
    ours, theirs = (saved.rows()[arm] for arm in ("candidate", "baseline"))
    assert theirs["seed"].tolist() == [ours["seed"][0] + n for n in range(36)]
    gaps = [ours["score"][n] - theirs["score"][n::12].mean() for n in range(12)]
    paired, bounds = saved.summary["paired"], slow_bounds(gaps)
    assert (paired["lower"], paired["upper"]) == pytest.approx(bounds, abs=5)
    assert paired["score_ratio"] == pytest.approx(ours["score"].mean() / theirs["score"].mean())
    assert paired["wins"] == np.sum(ours["score"] > theirs["score"][:12])
    assert "each difference uses 3" in (saved.folder / "report.html").read_text()

    last, quiet = f"{theirs['seed'][-1]:#x}", "tracking.enabled=false"
    for line in (
        "compare wide",
        "plan wide",
        f"replay wide {last}",
        "report wide luck_adjust=true",
    ):
        assert command(*line.split()).status == 0, line
    for part in ([], ["--games", 2]):
        assert command("reproduce", "wide", quiet, *part).status == 0
    (later,) = run("seeds.start=fresh", "--json").summaries
    assert int(later["seeds"]["start"], 16) > int(last, 16)


@pytest.mark.slow
def test_a_sweep_counts_the_further_seeds_in_its_caveat_and_its_confirmation(run, command):
    words = "candidate.salt=1,2 baseline=centre rules.max_moves=5 seeds.games=3 gate=better"
    done = run("-m", *words.split(), "baseline_factor=100")
    assert "100% of the candidate's and 100% of the baseline's" in " ".join(done.out.split())
    words = shlex.split(re.search(r"drop7 (run .*fresh.*)", done.out)[1])
    (confirmed,) = command(*words, "tracking.enabled=false", "--json").summaries
    uses = {int(each["start"], 16): each["games"] for each in command("seeds", "--json").summaries}
    first = int(confirmed["seeds"]["start"], 16)
    assert (
        max(start + games for start, games in uses.items() if 0 <= start - first < 300)
        == first + 300
    )


@pytest.mark.slow
def test_each_arm_is_exported_with_all_of_its_games(run, command):
    words = (*ROLLOUT, "seeds.games=2", "baseline_factor=3")
    run(*words, "name=wide")
    for arm, games in (("candidate", 2), ("baseline", 6)):
        for source in (["wide"], ["wide", "--no-values"], [*words, "workers=1"]):
            done = command("export", *source, "--arm", arm, "--out", "t.csv", "--json")
            assert json.loads(done.out)["games"] == games
        assert load_run("wide").positions(arm)["seed"].nunique() == games


@pytest.mark.slow
def test_runs_that_differ_only_in_it_are_labelled_by_it(run, command):
    for factor in (1, 2):
        run("seeds.games=2", f"baseline_factor={factor}")
    ranking = json.loads(command("compare", *Path().glob("results/runs/*"), "--json").out)[
        "ranking"
    ]
    assert {row["label"] for row in ranking} == {"baseline_factor=1", "baseline_factor=2"}


@pytest.mark.slow
@pytest.mark.parametrize("shared", [0, 0.9])
def test_the_bound_keeps_its_error_rate_and_is_tighter_unless_the_arms_play_alike(shared):
    rng, passes, spreads = np.random.default_rng(5), 0, []
    ones = dict.fromkeys(REQUIRED_COLUMNS, np.ones(128, int))
    for _ in range(1000):
        theirs, own = rng.normal(size=128), rng.normal(size=32)
        ours = shared * theirs[:32] + (1 - shared**2) ** 0.5 * own
        candidate = {name: column[:32] for name, column in ones.items()}
        arms = candidate | {"score": 1e5 * (ours + 5)}, ones | {"score": 1e5 * (theirs + 5)}
        paired = summarise(*arms, Bootstrap(resamples=0))["paired"]
        passes += paired["lower"] > 0
        spreads.append(paired["sd"] ** 2 / 1e10)
    assert stats.binomtest(passes, 1000, 0.05).pvalue > 0.01
    assert np.mean(spreads) == pytest.approx(1 + (1 - 2 * shared) / 4, rel=0.03)


def test_a_plan_advises_it_only_for_a_cheap_baseline_that_plays_differently():
    rng, config = np.random.default_rng(2), load_job().common

    def arm(scores, seconds):
        ones = dict.fromkeys(REQUIRED_COLUMNS, np.ones(len(scores), int))
        return ones | {"score": scores, "seconds": np.full(len(scores), seconds)}

    def plan(theirs, seconds):
        return make_plan(
            config, {"candidate": ours, "baseline": arm(theirs, seconds)}, PlanSettings()
        )

    first, second = rng.integers(1, 10**6, (2, 4000))
    ours = arm(first, 1)
    advised = plan(second, 1 / 16)
    # With equal spreads the best factor is the root of the ratio of the costs.
    expected = {"baseline_factor": 4, "games": 5 / 8, "time": 5 / 8 * 20 / 17}
    assert advised["baseline_advice"] == pytest.approx(expected, rel=0.05)
    assert "With baseline_factor=4" in str(plan_view("", config, advised).conclusion)
    assert plan(second, 1)["baseline_advice"] is None
    assert plan(first + second // 10, 1 / 16)["baseline_advice"] is None


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("baseline=none", "needs a baseline"),
        ("gate=better_sequential seeds.games=64", "sequential gate"),
        ("seeds.start=0x7cfffff8", "protected"),
    ],
)
def test_what_it_cannot_do_is_refused(run, words, said):
    done = run("baseline_factor=2", *words.split())
    assert (done.status, said in done.err, list(Path().glob("results/runs/*"))) == (2, True, [])
