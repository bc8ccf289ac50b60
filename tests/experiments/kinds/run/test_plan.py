import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from experiments.api import results as api_runs
from experiments.config.load import load_job
from experiments.kinds.run import playthrough
from experiments.kinds.run.forecast import pilot_figures
from experiments.kinds.run.plan import Effect, PlanSettings, make_plan, planned_games
from experiments.statistics.bounds import mean_bounds, skewness_of
from experiments.statistics.summary import REQUIRED_COLUMNS

FLOORS = ("candidate=random", "baseline=centre", "workers=1")
EQUALS = ("candidate.salt=1", "baseline=random")


@pytest.fixture
def plan(command):
    return lambda *words: command("plan", *FLOORS, *words, "--json").summaries[0]


@pytest.mark.parametrize(("effect", "power"), [(20_000, 0.8), (60_000, 0.95)])
def test_planned_games_agree_with_scipys_noncentral_t(plan, effect, power):
    def chance(games):
        shift = effect / 160_000 * games**0.5
        return stats.nct.sf(stats.t.ppf(0.95, games - 1), games - 1, shift)

    games = plan("--effect", effect, "--sd", 160_000, "--power", power)["games"]
    assert chance(games - 5) < power <= chance(games)  # the allowance for skew costs a few
    assert not list(Path().iterdir())


def test_a_pilot_keeps_off_the_experiments_seeds_and_costs_no_preregistration(plan, run):
    for start in ("0x25000010", "0x100"):
        planned = plan(f"seeds.start={start}", "gate=better", "--effect", "10%")
        assert (planned["pilot_games"], planned["spread_from"]) == (32, "games")
        assert planned["effect"] == pytest.approx(planned["scale"] / 10)
        assert planned["seconds"] > 0
        (summary,) = run(f"seeds.start={start}", "gate=better", "--json").summaries
        assert (summary["preregistered"], summary["games_reused"]) == (True, 0)


@pytest.mark.slow
def test_a_saved_run_is_a_pilot_for_raw_and_adjusted_scores(run, command):
    (summary,) = run("seeds.games=20", "luck_adjust=true", "--json").summaries
    (planned,) = command("plan", summary["run_dir"], "--effect", "1000", "--json").summaries
    raw, adjusted = summary["paired"]["sd"], summary["paired"]["adjusted"]["sd"]
    assert (planned["sd"], planned["effect"]) == (pytest.approx(adjusted), 1000)
    (row,) = (each for each in planned["effects"] if each["effect"] == 1000)
    ratio = row["adjusted"]["games"] / row["raw"]["games"]
    assert ratio == pytest.approx((adjusted / raw) ** 2, rel=0.01)
    shown = command("plan", summary["run_dir"], "--effect", "1000").out
    assert f"seeds.games={planned['games']}" in shown
    assert api_runs.plan(run=summary["run_dir"], effect=1000).games == planned["games"]


def test_python_plans_as_the_command_does(plan):
    planned = api_runs.plan("candidate.depth=2,3", effect="10%", sd=160_000, gate="better")
    table = planned.table().set_index(["candidate.depth", "effect"])
    assert planned.games == table.loc[(3, 30_000), "raw.games"]
    alone = api_runs.plan(*FLOORS, effect=30_000, sd=160_000)
    assert planned.games > alone.games == plan("--effect", "10%", "--sd", 160_000)["games"]


def test_a_plan_counts_on_no_more_than_the_bound_of_its_pilots_effect(plan):
    planned = plan("candidate=fair", "candidate.depth=1")
    margin = stats.t.ppf(0.95, 31) * planned["sd"] / 32**0.5
    assert margin * 0.999 < planned["seen"] - planned["effect"] < margin * 1.3


@pytest.mark.parametrize("variants", [1, 20])
@pytest.mark.parametrize("pilot", [0, 32])
def test_the_judged_bound_finds_a_planned_effect_four_times_in_five(variants, pilot):
    rng, passes = np.random.default_rng(0), []

    def gains(*shape):  # a gamma's spread and skew are near those of scores
        return rng.gamma(2.5, 1.3, shape) - rng.gamma(2.5, 1, shape)

    for _ in range(150):
        sd = gains(pilot).std(ddof=1) if pilot else (2.5 * (1.3**2 + 1)) ** 0.5
        games = planned_games(sd, 0.75, None, pilot=pilot, variants=variants)
        runs = gains(20, games)
        spread = runs.std(axis=1, ddof=1), skewness_of(runs)
        passes.append(mean_bounds(runs.mean(axis=1), *spread, games, variants)[0] > 0)
    assert np.mean(passes) == pytest.approx(0.81, abs=0.05)


def test_a_plan_adds_games_for_a_long_tail_on_the_side_of_the_tested_bound():
    theirs = np.rint(np.random.default_rng(2).gamma(2, 100_000, 20_000)).astype(int)
    sample = {"candidate": arm(np.full(20_000, 240_000)), "baseline": arm(theirs)}
    games = {}
    for side in ("lower > 0", "upper < 0"):
        config = load_job(None, ["gate.name=g", f"gate.conditions=[paired.{side}]"]).common
        games[side] = make_plan(config, sample, PlanSettings(effect=Effect(40_000, False)))["games"]
    assert games["lower > 0"] > 1.1 * games["upper < 0"]
    runs = 240_000 - np.random.default_rng(3).gamma(2, 100_000, (4000, games["lower > 0"]))
    spread = runs.std(axis=1, ddof=1), skewness_of(runs), runs.shape[1]
    assert np.mean(mean_bounds(runs.mean(axis=1), *spread)[0] > 0) == pytest.approx(0.8, abs=0.04)


def test_each_variant_of_a_sweep_is_planned_for_the_sweeps_bound(command):
    words = ("-m", "candidate.salt=range(20)", "--sd", 160_000, "--effect", 20_000, "--json")
    (games,) = {each["games"] for each in command("plan", *FLOORS, *words).summaries}
    assert games == pytest.approx((8 * stats.norm.ppf([1 - 0.05 / 20, 0.8]).sum()) ** 2, rel=0.03)


def test_a_plan_without_a_pilot_follows_the_baseline_factor_and_the_rules(plan):
    def prior(*words):
        return plan("--pilot", 0, *words)

    assert prior("baseline_factor=8")["sd"] == pytest.approx(180_000 * (1 + 1 / 8) ** 0.5)
    assert prior("rules.level_bonus=7000")["scale"] == 130_000
    assert prior("rules.max_moves=45")["scale"] == 150_000


def test_stored_games_are_planned_from_with_another_factor_unless_reuse_is_off(plan, run):
    run(*FLOORS, "seeds.games=32")
    plain, more = plan("--pilot", 0), plan("--pilot", 0, "baseline_factor=8")
    assert more["spread_from"] == "games" and more["sd"] != plain["sd"]
    assert plan("--pilot", 0, "reuse=false")["spread_from"] == "prior"


def arm(scores):
    return dict.fromkeys(REQUIRED_COLUMNS, np.ones(len(scores), int)) | {"score": scores}


@pytest.mark.parametrize("shared", [0, 0.9])
def test_the_spread_foreseen_for_a_factor_is_that_of_a_run_which_plays_it(shared):
    rng = np.random.default_rng(1)
    theirs, ours = rng.integers(10**6, size=4 * 5000), rng.integers(10**6, size=5000)
    ours = np.where(rng.random(5000) < shared, theirs[:5000], ours)
    foreseen = pilot_figures({"candidate": arm(ours), "baseline": arm(theirs[:5000])}, 4)
    found = np.std(ours - theirs.reshape(4, -1).mean(axis=0))
    assert foreseen["paired.sd"] == pytest.approx(found, rel=0.02)


def test_a_plan_has_enough_games_for_ten_pairs_to_differ():
    theirs = np.arange(1000, 1200)
    sample = {"candidate": arm(theirs + (theirs % 50 == 0)), "baseline": arm(theirs)}
    games = make_plan(load_job().common, sample, PlanSettings(effect=Effect(100, False)))["games"]
    assert stats.binom.sf(9, games, 1 / 50) == pytest.approx(0.8, abs=0.01)


def test_a_plan_follows_its_gate(plan):
    known = ("--sd", 160_000, "--effect", 20_000)
    assert plan(*known, "gate=better")["games"] < plan(*known, "gate=better_sequential")["games"]
    million = plan("--sd", 1000, "gate=million")
    assert (million["effect"], million["games"]) == (100_000, 256)


@pytest.mark.parametrize(("effect", "refused"), [(10_000, True), (100_000, False)])
def test_a_plan_says_when_its_gate_forbids_so_many_games(command, effect, refused):
    shown = command(
        "plan", *FLOORS, "gate=million_qualify", "--sd", 160_000, "--effect", effect
    ).out
    assert ("allows 256 games at most" in shown) == refused
    assert f"{effect:,} points" in shown


@pytest.mark.parametrize(
    ("words", "setting"),
    [
        ("--effect 0", "--effect"),
        ("--effect nan", "--effect"),
        ("--sd 5%", "--sd"),
        ("--power 80", "--power"),
        ("--pilot -1", "--pilot"),
        ("gate=better_adjusted", "luck_adjust=true"),
    ],
)
def test_plan_refuses_bad_input_and_writes_nothing(command, words, setting):
    done = command("plan", *words.split())
    assert (done.status, setting in done.err, list(Path().iterdir())) == (2, True, [])


def test_a_saved_pilot_must_be_whole_and_of_its_own_policies(run, command):
    folder = Path(run("--json").summaries[0]["run_dir"])
    assert "cannot follow a saved run" in command("plan", folder, "candidate=fair").err
    (folder / "games.csv").write_text((folder / "games.csv").read_text()[:400])
    assert "games.csv: does not match" in command("plan", folder).err


@pytest.mark.slow
def test_too_few_games_are_forecast_in_a_long_run_and_noted_beside_the_verdict(run, monkeypatch):
    monkeypatch.setattr(playthrough, "LONG_RUN_SECONDS", -1)
    first = run(*EQUALS, "gate=better", "seeds.games=20", "--json")
    assert re.search("typical spread, 20 games .* gate better needs about 449 games", first.err)
    assert first.summaries[0]["underpowered"]

    again = run(*EQUALS, "gate=better", "seeds.games=20", "reuse=false")
    (needed,) = re.findall(r"stored games.* needs about (\d+) games", again.err)
    assert f"needs about {needed} games" in again.out.partition("Verdict")[2]
    assert run(*EQUALS, "gate=better", f"seeds.games={needed}", "seeds.start=1").err == ""


def test_a_clear_pass_on_few_games_is_short_and_comes_with_no_warning(run):
    done = run("candidate=fair", "candidate.depth=1", "seeds.games=32", "gate=better")
    assert "Verdict: PASS" in done.out
    assert not re.search("warning|underpowered|needs about", done.out + done.err)
    assert len(done.out.splitlines()) <= 24


def test_the_warning_comes_before_the_first_game(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(playthrough, "play_arms", interrupt)
    assert "cannot pass with seeds.games=8: it needs 256" in run("gate=million").err
