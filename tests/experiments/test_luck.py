import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from drop7 import Rules
from experiments.config.load import load_job
from experiments.config.schema import Luck
from experiments.luck import adjusted_scores, luck_terms
from policies import FairSettings, LearnedSettings, RandomSettings
from tests.samples import RULES, play

LUCK = Luck(discs=1, reveals=1, baseline=1, depth=1)
ADJUSTED = ("luck_adjust=true", "--json")


def with_luck(luck):
    return replace(load_job().common, luck=luck)


def rows(settings, games, rules=RULES):
    played = play(settings.build(rules), range(games), rules)[0]
    return {
        "seed": np.array(list(played), np.uint32),
        "score": np.array([game.score for game in played.values()]),
        "columns": np.array([game.columns for game in played.values()], object),
    }


@pytest.mark.parametrize(
    ("settings", "rules", "games"),
    [(RandomSettings(), RULES, 800), (FairSettings(depth=1), Rules(7000, 25), 600)],
)
def test_each_kind_of_luck_has_mean_zero_in_simulated_games(settings, rules, games):
    played = rows(settings, games, rules)
    for term in luck_terms(played["seed"], played["columns"], rules, LUCK):
        assert term.std() > 1000 and stats.ttest_1samp(term, 0).pvalue > 0.002


def test_adjustment_removes_most_of_the_variance():
    played = rows(LearnedSettings(), 96)
    assert (
        adjusted_scores(played, with_luck(LUCK), "candidate", 1).var()
        < 0.35 * played["score"].var()
    )


@pytest.mark.parametrize("depth", [1, 2])
def test_an_adjusted_score_depends_on_its_own_game_alone(depth):
    luck, played = Luck(discs=1, reveals=2, baseline=1, depth=depth), rows(FairSettings(depth=1), 5)
    alone = [
        adjusted_scores(
            {name: column[[game]] for name, column in played.items()},
            with_luck(luck),
            "candidate",
            1,
        )
        for game in range(5)
    ]
    assert (
        adjusted_scores(played, with_luck(luck), "candidate", 2).tolist()
        == np.concatenate(alone).tolist()
    )


def test_a_run_keeps_raw_scores_beside_adjusted_ones(run):
    [plain], [summary] = run("--json").summaries, run(*ADJUSTED).summaries
    games = pd.read_csv(Path(summary["run_dir"], "games.csv"))
    candidate, baseline = (games[games.arm == arm] for arm in ("candidate", "baseline"))
    gains = candidate.adjusted_score.to_numpy() - baseline.adjusted_score.to_numpy()
    bound = stats.ttest_1samp(gains, 0, alternative="greater").confidence_interval(0.95).low
    assert summary["paired"]["adjusted"]["lower"] == pytest.approx(bound)
    assert summary["candidate"]["adjusted"]["mean_score"] == candidate.adjusted_score.mean()
    assert summary["paired"]["lower"] == plain["paired"]["lower"] != pytest.approx(bound)
    assert "adjusted" not in plain["paired"]


def test_the_baselines_luck_can_be_weighted_apart(run):
    usual, unadjusted = (run(*ADJUSTED, f"luck.baseline={w}").summaries[0] for w in (1, 0))
    assert unadjusted["baseline"]["adjusted"]["luck"] == 0 != usual["baseline"]["adjusted"]["luck"]
    assert unadjusted["candidate"]["adjusted"] == usual["candidate"]["adjusted"]


def test_an_adjusted_run_reproduces(run, command):
    [summary] = run(*ADJUSTED).summaries
    assert command("reproduce", summary["run_dir"], "tracking.enabled=false").status == 0


def test_a_gate_on_adjusted_scores_needs_them(run):
    refused = run("gate=better_adjusted")
    assert refused.status == 2 and "needs luck_adjust=true" in refused.err


def test_the_weights_are_frozen_with_the_gate(run, tmp_path):
    gated = ("gate=better_adjusted", *ADJUSTED)
    first, again, refitted = (run(*gated, f"luck.discs={w}").summaries[0] for w in (1, 1, 2))
    assert [each["preregistered"] for each in (first, again, refitted)] == [True, True, False]
    frozen = json.loads((tmp_path / "results/ledger.jsonl").read_text().splitlines()[0])
    assert frozen["plan"]["luck"]["model"] == first["provenance"]["models"]["value_v1"]
