"""What a sweep says beyond its ranking: effects, pooled seeds, opponents and all pairs."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from experiments import compare, run_experiment, run_sweep
from experiments.kinds.run.contrasts import effects_of
from experiments.kinds.run.ranking import rank_runs
from experiments.kinds.run.record import Run, Sweep
from policies import RandomSettings
from tests.experiments.statistics.slow_bounds import slow_bounds
from tests.experiments.statistics.test_effects import regression

QUICK = "workers=1", "tracking.enabled=false", "candidate=random", "baseline=centre"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sweep(*words):
    return run_sweep(*QUICK, "name=study", "seeds.games=16", *words)


def scores(run, arm="candidate"):
    games = run.games()
    return games[games.arm == arm].set_index("seed").score


def gains(run):
    return (scores(run) - scores(run, "baseline")).dropna()


def test_a_rollout_sweep_has_the_effects_of_a_regression_everywhere(command):
    policy = "candidate=rollout", "candidate.tapes=7", "baseline=learned", "rules.max_moves=30"
    axes = "candidate.horizon=2,1", "candidate.trigger=0,5"
    quiet = "workers=1", "tracking.enabled=false", "name=study", "seeds.games=24"
    played = command("run", "-m", *policy, *axes, *quiet)
    (folder,) = Path("results/sweeps").resolve().iterdir()
    saved = Sweep.open(folder)
    levels = [run.summary["sweep"]["varied"] for run in saved.runs]
    expected = regression(np.array([scores(run) for run in saved.runs]), levels)

    files = "--out", "e.csv", "--out", "e.md", "--out", "e.svg", "--chart", "effects"
    done = command("compare", "study", "--json", *files, "--table", "effects")
    rows = json.loads(done.out)["effects"]
    assert {(x["setting"], x["level"]): x["effect"] for x in rows} == pytest.approx(expected)
    assert [row["against"] for row in rows] == [2, 0, "2 x 0"]
    assert compare("study").effects().to_dict("records") == rows
    logged = dict(saved.view().tracked.files())
    assert logged["effects.csv"] == Path("e.csv").read_bytes() and "effects.png" in logged
    written = csv.DictReader(Path("e.csv").read_text().splitlines())
    assert [float(row["effect"]) for row in written] == [row["effect"] for row in rows]
    for text in (played.out, Path("e.md").read_text(), (folder / "report.html").read_text()):
        assert all(f"{x[key]:+,.0f}" in text for x in rows for key in ("effect", "lower", "upper"))
    refused = command("compare", "study", "--out", "e.md", "--table", "effect")
    assert (refused.status, "did you mean effects?" in refused.err) == (2, True)


def test_a_failed_variant_leaves_the_effects_of_those_that_still_match(monkeypatch, command):
    def build(settings, rules, build=RandomSettings.build):
        policy = build(settings, rules)
        if (settings.salt, rules.level_bonus) == (2, 9000):
            policy.choose = lambda positions: 1 / 0
        return policy

    monkeypatch.setattr(RandomSettings, "build", build)
    command("run", "-m", *QUICK, "name=study", "candidate.salt=1,2", "rules.level_bonus=10,9000")
    first, richer, salted = map(gains, map(Run.open, sorted(Path("results/runs").iterdir())))
    effects = compare("study").effects()
    assert list(effects.effect) == pytest.approx([(salted - first).mean(), (richer - first).mean()])
    assert (effects.lower[0], effects.upper[0]) == pytest.approx(slow_bounds(salted - first, 4))


def test_a_sweep_over_seeds_has_a_row_for_each_policy_with_each_seed_once():
    runs = sweep("candidate.salt=1,2", "seeds.start=100,108,500", "gate=better")
    pooled = [pd.concat(map(gains, each)).groupby("seed").first() for each in (runs[:3], runs[3:])]
    view = compare("study")
    for salt, own in enumerate(pooled, 1):
        (row,) = (row for row in view.rows if row["label"] == f"salt={salt}")
        assert (row["games"], row["runs"], row["verdict"]) == (40, 3, "pooled")
        assert not row["preregistered"]
        figures = row["difference"], row["lower"], row["upper"]
        assert figures == pytest.approx((own.mean(), *slow_bounds(own, 2)))
    assert list(view.effects().effect) == pytest.approx([(pooled[1] - pooled[0]).mean()])
    saved = Sweep.open(*Path("results/sweeps").resolve().iterdir()).view()
    assert saved.rows == view.rows
    assert len({child.tracked.name for child in saved.children}) == 6
    assert "against-candidate-salt.png" in dict(saved.tracked.files())


def test_separate_runs_are_pooled_allowing_for_the_second_look():
    def run(*words):
        return run_experiment(*QUICK, "gate=better", "seeds.games=16", *words)

    first, more = run("seeds.start=0"), run("seeds.start=16", "name=more")
    (row,) = compare([first, more]).rows
    both = pd.concat([gains(first), gains(more)])
    assert (row["lower"], row["upper"]) == pytest.approx(slow_bounds(both, 2))

    whole = run("seeds.start=0", "seeds.games=32")
    (row,) = compare([first, more, whole]).rows
    assert (row["run"], row["games"]) == (whole.folder.name, 32)
    assert row["verdict"] == whole.summary["verdict"]
    assert len(compare([first, run("seeds.start=16", "candidate.salt=9")]).rows) == 2


def test_pooled_runs_never_share_a_game_of_the_baseline():
    runs = sweep("seeds.start=0,16", "baseline_factor=2")
    (row,) = compare(runs).rows
    assert row["difference"] == pytest.approx(pd.concat(map(gains, runs)).mean())


def test_a_sweep_over_baselines_leads_with_the_strongest_opponent():
    run_sweep(
        *QUICK[:2], "name=study", "seeds.games=16", "candidate=fair", "candidate.depth=1",
        "baseline=centre,learned,random",
    )  # fmt: skip
    view = compare("study")
    assert [row["baseline"] for row in view.rows] == ["learned", "random", "centre"]
    assert "beat 2 of its 3 opponents" in view.conclusion[0].text
    assert "best" not in " ".join([view.conclusion[0].text, *view.tables[0].notes])
    assert "baseline-learned" in view.confirm
    assert view.effects().empty and view.pairs().empty
    child = Sweep.open(*Path("results/sweeps").resolve().iterdir()).view().children[0].tracked
    assert child.metrics[child.leading[1]] == view.rows[0]["opponent_score"]


def test_several_candidates_and_opponents_give_a_table_of_both():
    runs = run_sweep(
        *QUICK[:2], "seeds.games=16", "candidate=random,centre", "baseline=random,centre"
    )
    view = compare(runs)
    (table,) = (each for each in view.tables if each.id == "opponents")
    lead = gains(runs[1]).mean()
    assert table.headers[1:] == ["random", "centre"]
    cells = [[float(cell.strip("! ").replace(",", "")) for cell in row[1:]] for row in table.rows]
    assert np.allclose(cells, [[0, lead], [-lead, 0]], atol=0.5)
    assert list(view.effects().effect) == pytest.approx([-lead])
    assert list(view.pairs().difference) == pytest.approx([lead])


def test_the_cross_table_has_every_pair():
    runs = sweep("candidate.salt=1,2,3,4,5,6,7")
    view = compare(runs)
    (table,) = (each for each in view.tables if each.id == "cross")
    means = sorted((scores(run).mean() for run in runs), reverse=True)
    cells = [[float(x.strip("! ").replace(",", "") or 0) for x in row[2:]] for row in table.rows]
    assert np.allclose(cells, np.subtract.outer(means, means), atol=0.5)
    assert len(view.pairs()) == 21


def test_a_dropped_variant_ranks_last_and_widens_the_effects():
    runs = sweep("candidate.salt=1,2,3")
    best = rank_runs(runs).entries[0].run
    best.summary["elimination"] = {"looks": [16, 32, 64], "dropped_at": 16, "by": "another"}
    ranking = rank_runs(runs)
    last = ranking.rows()[-1]
    assert (last["run"], last["dropped_at"]) == (best.folder.name, 16)
    bounds = slow_bounds(gains(runs[1]) - gains(runs[0]), 2 * 2 * 3)  # sides, effects and looks
    assert effects_of(ranking)[0].estimate[2:] == pytest.approx(bounds)


def test_a_setting_that_only_one_choice_has_is_shown_for_that_choice(command):
    words = "name=study", "seeds.games=16", "candidate=random,centre", "candidate.salt=1,2"
    done = command("run", "-m", *QUICK[:2], "baseline=none", *words)
    first, second, centre = map(scores, map(Run.open, sorted(Path("results/runs").iterdir())))
    view = compare("study")
    expected = [(centre - (first + second) / 2).mean(), (second - first).mean()]
    assert list(view.effects().effect) == pytest.approx(expected)
    assert re.search(r"#\d +centre +- +16 ", done.out)
    assert len(view.charts("salt")) == 1
