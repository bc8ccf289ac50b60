import itertools
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from drop7 import Rules
from drop7.tapes import SEEDED
from experiments.config.load import load_job
from experiments.config.schema import Luck
from experiments.kinds.run.adjustment import plan_adjustments
from experiments.kinds.run.record import Run
from experiments.playing.luck import adjust_arms, luck_terms, without_luck
from experiments.statistics.bounds import mean_bounds
from policies import FairSettings, LearnedSettings, RandomSettings
from policies.learned.luck import Terms, cross_fit
from policies.learned.model import load_model
from tests.samples import RULES, play, workspace

LUCK = Luck(discs=1, reveals=1, baseline=1, depth=1)
ADJUSTED = ("luck_adjust=true", "--json")


def adjusted_scores(played, luck, workers):
    with workspace(f"workers={workers}") as space:
        terms = space.luck(played, luck, RULES, SEEDED)
    return without_luck(played["score"], terms, luck, "candidate")


def rows(settings, games, rules=RULES):
    played = play(settings.build(rules), range(games), rules)[0]
    return {
        "seed": np.array(list(played), np.uint32),
        "score": np.array([game.score for game in played.values()]),
        "columns": np.array([game.columns for game in played.values()], object),
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "rules", "games"),
    [(RandomSettings(), RULES, 800), (FairSettings(depth=1), Rules(7000, 25), 600)],
)
def test_each_kind_of_luck_has_mean_zero_in_simulated_games(settings, rules, games):
    played = rows(settings, games, rules)
    for term in luck_terms(played["seed"], played["columns"], rules, LUCK):
        assert term.std() > 1000 and stats.ttest_1samp(term, 0).pvalue > 0.002


@pytest.mark.slow
def test_adjustment_removes_most_of_the_variance():
    played = rows(LearnedSettings(), 96)
    assert adjusted_scores(played, LUCK, 1).var() < 0.35 * played["score"].var()


@pytest.mark.parametrize("depth", [1, 2])
def test_an_adjusted_score_depends_on_its_own_game_alone(depth):
    luck, played = Luck(discs=1, reveals=2, baseline=1, depth=depth), rows(FairSettings(depth=1), 5)
    games = [{name: column[[game]] for name, column in played.items()} for game in range(5)]
    alone = [adjusted_scores(game, luck, 1) for game in games]
    assert adjusted_scores(played, luck, 2).tolist() == np.concatenate(alone).tolist()


@pytest.mark.slow
def test_the_cheap_deep_term_follows_the_one_that_searches_every_sample_and_has_mean_zero():
    played = rows(RandomSettings(), 300)
    cheap, full = (
        luck_terms(played["seed"], played["columns"], RULES, replace(LUCK, depth=2, **weights))
        for weights in (dict.fromkeys(("discs", "reveals", "baseline")), {})
    )
    assert 0.9 < np.corrcoef(cheap.reveals, full.reveals)[0, 1] < 1
    assert stats.ttest_1samp(cheap.reveals, 0).pvalue > 0.002
    assert stats.ttest_rel(cheap.reveals, full.reveals).pvalue > 0.002


@pytest.mark.parametrize(
    ("words", "depth", "model"),
    [
        ("candidate=learned", 1, "value_v1"),
        ("baseline=fair baseline.depth=3", 2, "value_v1"),
        ("candidate=champion_fast_v1", 2, "value_v2"),
        ("candidate=champion_fast luck.model=value_v1", 2, "value_v1"),
        ("candidate=learned luck.model=value_v2", 1, "value_v2"),
        ("candidate=champion_fast luck.depth=1", 1, "value_v1"),
        ("candidate=champion_fast luck.discs=0.8", 1, "value_v1"),
        ("candidate=champion_fast luck.discs=0.8 luck.depth=2", 2, "value_v1"),
    ],
)
def test_what_is_left_open_follows_the_cost_of_the_arms(words, depth, model):
    (variant,) = load_job(None, words.split()).variants
    luck, written = variant.config.luck, variant.resolved["luck"]
    assert (luck.depth, luck.model) == (written["depth"], written["model"]) == (depth, model)
    assert luck.loaded.hash == load_model(model).hash


def correlated(games, rng):
    """Skewed scores of mean 100,000, most of whose variance two zero-mean terms explain."""
    discs, reveals, rest = 30_000 * (rng.exponential(size=(3, games)) - 1)
    return np.rint(100_000 + 2 * discs + reveals + rest / 2).astype(int), discs, reveals


def test_a_games_weights_are_least_squares_on_the_other_games_and_ignore_its_own_score():
    scores, discs, reveals = correlated(200, np.random.default_rng(0))
    fitted, terms = cross_fit(scores, discs, reveals), np.c_[discs, reveals]
    for game in range(0, 200, 25):
        others = np.arange(200) != game
        weights = np.linalg.lstsq(np.c_[terms, np.ones(200)][others], scores[others])[0][:2]
        assert fitted[:, game] == pytest.approx(weights, rel=1e-4)
    scores[7] *= 100
    assert cross_fit(scores, discs, reveals)[:, 7] == pytest.approx(fitted[:, 7])


def test_fitted_weights_leave_the_mean_of_small_runs_unbiased():
    rng, luck, means = np.random.default_rng(1), load_job().common.luck, []
    for _ in range(2000):
        scores, *terms = correlated(16, rng)
        means.append(without_luck(scores, Terms(*terms), luck, "candidate").mean())
    assert stats.ttest_1samp(means, 100_000).pvalue > 0.01
    assert np.std(means) < 0.4 * 30_000 * 5.25**0.5 / 4


def two_arms(games, same, factor, rng):
    """Arms of equal means, on which luck acts unequally. A share are the `same` game."""
    scores, *terms = correlated(games * factor, rng)
    own, *own_terms = correlated(games, rng)
    is_same = rng.random(games) < same
    ours = np.where(is_same, scores[:games], own // 2 + 50_000)
    arms = {
        "candidate": {"score": ours, "columns": np.where(is_same, "1", "2")},
        "baseline": {"score": scores, "columns": np.full(len(scores), "1")},
    }
    own_terms = np.where(is_same, np.array(terms)[:, :games], own_terms)
    return arms, {"candidate": Terms(*own_terms), "baseline": Terms(*terms)}, is_same


def gains(arms, column):
    ours, theirs = arms["candidate"][column], arms["baseline"][column]
    return ours - np.rint(theirs.reshape(-1, len(ours)).mean(axis=0))


FITTED = Luck(discs=None, reveals=None, baseline=None, depth=1)


@pytest.mark.parametrize("luck", [FITTED, replace(LUCK, baseline=2)])
@pytest.mark.parametrize("factor", [1, 3])
def test_identical_games_tie_and_fitted_weights_never_raise_the_paired_variance(luck, factor):
    rng = np.random.default_rng(2)
    for games, same in itertools.product([1, 8, 12, 16, 64] * 4, [0, 0.3, 0.9, 1]):
        arms, terms, is_same = two_arms(games, same, factor, rng)
        arms = adjust_arms(arms, terms, luck, 3)
        ours, theirs = (rows["adjusted_score"][:games] for rows in arms.values())
        assert (ours == theirs)[is_same].all()
        if luck is FITTED:
            assert gains(arms, "adjusted_score").var() <= gains(arms, "score").var()


def test_unlike_arms_keep_their_own_weights_as_all_arms_did_before_version_3():
    for same, version in ((0, 3), (0.5, 2)):
        arms, terms, _ = two_arms(64, same, 1, np.random.default_rng(3))
        for arm, rows in adjust_arms(arms, terms, FITTED, version).items():
            alone = without_luck(rows["score"], terms[arm], FITTED, arm)
            assert (rows["adjusted_score"] == alone).all()
            assert alone.var() < 0.3 * rows["score"].var()


@pytest.mark.slow
@pytest.mark.parametrize(("same", "most"), [(0, 0.2), (0.1, 0.6), (0.8, 0.6)])
def test_choices_made_from_a_small_runs_games_leave_its_difference_unbiased(same, most):
    rng, means = np.random.default_rng(4), []
    for _ in range(1000):
        arms = adjust_arms(*two_arms(24, same, 1, rng)[:2], FITTED, 3)
        means.append([gains(arms, column).mean() for column in ("adjusted_score", "score")])
    adjusted, raw = np.transpose(means)
    assert stats.ttest_1samp(adjusted, 0).pvalue > 0.01
    assert adjusted.var() < most * raw.var()


@pytest.mark.parametrize("games", [1, 2, 11, 12, 40])
def test_terms_that_never_vary_change_nothing(games):
    assert not cross_fit(np.arange(games), np.zeros(games), np.zeros(games)).any()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "most"),
    [
        (["candidate=fair", "candidate.depth=1"], 0.6),
        (["candidate=random"], 1),
        (["candidate=learned", "rules.max_moves=50"], 1),
    ],
)
def test_by_default_adjustment_never_adds_variance(run, words, most):
    [summary] = run(*ADJUSTED, *words, "baseline=none", "seeds.games=64").summaries
    assert summary["candidate"]["adjusted"]["variance_ratio"] <= most


@pytest.mark.slow
def test_a_run_that_stops_early_is_adjusted_as_a_fixed_run_of_its_games(run):
    words = (*ADJUSTED, "candidate=fair", "candidate.depth=1")
    gate = (
        "gate.name=g",
        "gate.conditions=[paired.adjusted.lower > 200000]",
        "gate.sequential=true",
    )
    [stopped] = run(*words, *gate, "seeds.games=256").summaries
    [fixed] = run(*words, f"seeds.games={stopped['seeds']['games']}").summaries
    assert stopped["seeds"]["games"] < 256
    for name in ("score_diff", "sd", "luck"):  # but not the bounds, which are wider at a look
        assert stopped["paired"]["adjusted"][name] == fixed["paired"]["adjusted"][name]


@pytest.mark.slow
def test_one_given_weight_keeps_the_others_at_their_usual_values(run):
    given = (["luck.baseline=1"], ["luck.discs=0.8", "luck.reveals=0.85"], [])
    one, both, fitted = (run(*ADJUSTED, *each).summaries[0]["paired"] for each in given)
    assert one == both != fitted


def test_a_run_keeps_raw_scores_beside_adjusted_ones(run):
    [plain], [summary] = run("--json").summaries, run(*ADJUSTED, "luck.discs=1").summaries
    games = pd.read_csv(Path(summary["run_dir"], "games.csv"))
    candidate, baseline = (games[games.arm == arm] for arm in ("candidate", "baseline"))
    gains = candidate.adjusted_score.to_numpy() - baseline.adjusted_score.to_numpy()
    bound = mean_bounds(gains.mean(), gains.std(ddof=1), stats.skew(gains), len(gains))[0]
    assert summary["paired"]["adjusted"]["lower"] == pytest.approx(bound)
    assert summary["candidate"]["adjusted"]["mean_score"] == candidate.adjusted_score.mean()
    assert summary["paired"]["lower"] == plain["paired"]["lower"] != pytest.approx(bound)
    assert "adjusted" not in plain["paired"]


@pytest.mark.slow
def test_the_baselines_luck_can_be_weighted_apart(run):
    usual, unadjusted = (run(*ADJUSTED, f"luck.baseline={w}").summaries[0] for w in (1, 0))
    assert unadjusted["baseline"]["adjusted"]["luck"] == 0 != usual["baseline"]["adjusted"]["luck"]
    assert unadjusted["candidate"]["adjusted"] == usual["candidate"]["adjusted"]


@pytest.mark.slow
def test_an_adjusted_run_reproduces(run, command):
    [summary] = run(*ADJUSTED).summaries
    assert command("reproduce", summary["run_dir"], "tracking.enabled=false").status == 0


def test_a_gate_on_adjusted_scores_needs_them(run):
    refused = run("gate=better_adjusted")
    assert refused.status == 2 and "needs luck_adjust=true" in refused.err


@pytest.mark.slow
def test_the_weights_are_frozen_with_the_gate(run, tmp_path):
    gated = ("gate=better_adjusted", *ADJUSTED)
    first, again, refitted = (run(*gated, f"luck.discs={w}").summaries[0] for w in (1, 1, 2))
    assert [each["preregistered"] for each in (first, again, refitted)] == [True, True, False]
    frozen = json.loads((tmp_path / "results/ledger.jsonl").read_text().splitlines()[0])
    assert frozen["plan"]["luck"]["model"] == first["provenance"]["models"]["value_v1"]


WRAPPER = """
from pathlib import Path

Path("ran").touch()


def pick(position, model):
    return position.legal_columns[0]
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        "baseline=fair baseline.depth=3",
        "baseline=fair baseline.depth=3 luck.discs=1",
        "baseline=fair baseline.depth=3 luck.depth=1 luck.model=value_v2",
        "-m candidate=fair candidate.depth=1,4",
        "candidate=python candidate.target=mine.py:pick +candidate.policies.model=champion",
    ],
)
def test_a_later_adjustment_has_the_settings_that_a_run_would_choose(run, words):
    Path("mine.py").write_text(WRAPPER)
    words = ["candidate=random", "baseline=centre", *words.split()]
    summary = run("--json", "workers=1", "seeds.games=1", "rules.max_moves=1", *words).summaries[0]
    saved = Run.open(Path(summary["run_dir"]))
    for file in [*saved.folder.glob("*.py"), *Path().glob("ran")]:
        file.unlink()
    for later in ("", "luck.discs=0.4 luck.reveals=0.4", "luck.discs=null", "luck.depth=2"):
        given = [word for word in words if word != "-m"] + later.split()
        direct = load_job(None, given, multirun="-m" in words).variants[0]
        (planned,) = plan_adjustments([saved], later.split()).values()
        assert planned.resolved["luck"] == direct.resolved["luck"]
    assert not Path("ran").exists()


CLOSE = ("candidate=fair", "candidate.depth=1", "baseline=fair", "baseline.depth=1", "workers=1")


@pytest.mark.slow
def test_close_arms_are_adjusted_afterwards_as_in_a_run_but_not_under_older_rules(run, command):
    words = ("luck_adjust=true", "luck.baseline=0.5")
    [direct], [plain] = run("--json", *CLOSE, *words).summaries, run("--json", *CLOSE).summaries
    assert direct["paired"]["adjusted"]["sd"] == 0 != direct["candidate"]["adjusted"]["luck"]
    folder = Path(plain["run_dir"])
    older = Path(shutil.copytree(folder, "older"))
    assert command("report", folder, *words, "workers=1").status == 0
    for block in ("candidate", "baseline", "paired"):
        assert Run.open(folder).summary[block]["adjusted"] == direct[block]["adjusted"]

    summary = Run.open(older).summary
    summary["bounds"]["rules_version"] = 2
    Run.open(older).update(summary, {})
    refused = command("report", older, *words, "workers=1")
    assert (refused.status, "older rules" in refused.err) == (2, True)
    assert run(*refused.err.partition("use drop7 run")[2].split(), "workers=1").status == 0
