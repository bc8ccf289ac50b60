import re
from pathlib import Path

import pytest
from scipy import stats

from experiments.cli.terminal import callback
from experiments.running import runner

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


def test_a_plan_counts_on_no_more_than_the_bound_of_its_pilots_effect(plan):
    planned = plan("candidate=fair", "candidate.depth=1")
    margin = stats.t.ppf(0.95, 31) * planned["sd"] / 32**0.5
    assert margin * 0.999 < planned["seen"] - planned["effect"] < margin * 1.3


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
    assert "is cut short" in command("plan", folder).err


@pytest.mark.slow
def test_too_few_games_are_forecast_in_a_long_run_and_noted_beside_the_verdict(run, monkeypatch):
    monkeypatch.setattr(callback, "LONG_RUN_SECONDS", -1)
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

    monkeypatch.setattr(runner, "collect_games", interrupt)
    assert "cannot pass with seeds.games=8: it needs 256" in run("gate=million").err
