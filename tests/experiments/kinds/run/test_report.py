import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from experiments.kinds.run import charts as run_charts
from experiments.kinds.run.record import Run, games_text
from experiments.reports import output
from experiments.statistics.summary import summarise
from experiments.storage import record
from experiments.storage.game_store import TALLIES
from experiments.utils.files import replace_file
from tests.experiments.statistics.slow_bounds import slow_bounds

FINDINGS = Path(__file__).parents[4] / "results" / "findings"
MARKUP = "<img src=x onerror=alert(1)></title>{{ 7*7 }} & co"
QUIET = ("tracking.enabled=false", "workers=1")


@pytest.fixture
def made(run):
    def make(*words):
        done = run("--json", "workers=1", *words)
        assert (done.status, "report.html" in done.err) == (0, False), done.err
        return Path(done.summaries[0]["run_dir"])

    return make


def table(page, selector):
    rows = page.locator(f"{selector} tr")
    return rows.evaluate_all("rows => rows.map(r => [...r.cells].map(cell => cell.textContent))")


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def games_of(folder, arm):
    with (folder / "games.csv").open() as file:
        return [row for row in csv.DictReader(file) if row["arm"] == arm]


@pytest.mark.slow
def test_a_report_opens_with_the_verdict_and_agrees_with_the_games(command, open_page, tmp_path):
    folder = shutil.copytree(FINDINGS / "rollout_gain", tmp_path / "gain")
    assert command("report", folder).status == 0
    page = open_page(folder / "report.html")
    assert page.locator("header + #verdict p").first.inner_text().startswith("Verdict: PASS")
    assert table(page, "#verdict #conditions")[0][0] == "gate fifth_better"
    assert table(page, "#conditions")[-1] == ["paired.games >= 512", ">= 512", "512", "holds"]

    candidate, baseline = (games_of(folder, arm) for arm in ("candidate", "baseline"))
    gaps = [int(a["score"]) - int(b["score"]) for a, b in zip(candidate, baseline, strict=True)]
    bounds = stats.ttest_1samp(gaps, 0).confidence_interval(0.9)
    assert table(page, "#estimates")[1][1:] == [f"{x:+,.0f}" for x in (np.mean(gaps), *bounds)]
    extremes = table(page, "#extremes")
    for row, at in ((extremes[1], np.argmax(gaps)), (extremes[-1], np.argmin(gaps))):
        assert row[:2] == [f"drop7 replay {folder} {candidate[at]['seed']}", f"{gaps[at]:+,}"]
    switches = sum(int(game["rollout_switches"]) for game in candidate)
    assert ["switches", f"{switches:,}"] in [row[:2] for row in table(page, "#candidate-rollout")]
    assert page.locator("figure svg").count() == 7
    assert page.locator("script, img, link").count() == 0  # so any preview can show it


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["baseline=none"], "The best and worst games"),
        (["seeds.games=1", "gate=better"], "INCONCLUSIVE"),
        (["seeds.games=1", "baseline=none"], "One game has no bounds"),
        (["baseline=random"], "The arms scored the same on every seed"),
        (["rules.max_moves=1"], "censored, not lost"),
        (["-m", "rules.max_moves=9,8"], "The variant rules.max_moves=9 of the sweep"),
    ],
)
def test_every_shape_of_run_has_a_report_that_rebuilds_the_same(made, command, words, said):
    folder = made(*words)
    before = contents(folder)
    page = before["report.html"].decode()
    assert said in page
    assert not re.search(r"\b(nan|inf|None)\b", page)
    (folder / "report.html").unlink()
    assert command("report", folder.name).status == 0
    assert contents(folder) == before


@pytest.mark.slow
def test_a_users_words_stay_text_and_the_commands_run(made, command, open_page):
    odd = "it's $HOME; <b>"
    folder = made(f"name={MARKUP}", f"notes={MARKUP}", f"tags.a={MARKUP}", f"results_dir={odd}")
    page = open_page(folder / "report.html")
    assert page.title() == page.locator("h1").inner_text() == MARKUP
    assert page.locator("header").inner_text().count(MARKUP) == 3
    assert page.locator("img").count() == 0
    replay = shlex.split(table(page, "#extremes")[1][0])
    assert replay[:3] == ["drop7", "replay", str(folder)]
    repeat = shlex.split(page.locator("#repeat").inner_text())
    assert command(*repeat[1:], *QUIET, "--json").summaries[0]["games_reused"] == 16
    assert command(*shlex.split(page.locator("#reproduce").inner_text())[1:], *QUIET).status == 0


def test_a_fault_in_the_report_loses_no_run(run, command, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(output, "render", lambda *_, **__: 1 / 0)
        done = run("--json")
    folder = Path(done.summaries[0]["run_dir"])
    assert done.status == 0
    assert "saved without its report.html: ZeroDivisionError" in done.err
    assert set(contents(folder)) == {"config.yaml", "games.csv", "summary.json"}
    assert command("report", folder).status == 0
    assert "report.html" in contents(folder)


def test_a_report_shows_any_counter_and_does_not_grow_with_its_games(tmp_path):
    source, rng, count = Run.open(FINDINGS / "floors"), np.random.default_rng(1), 30_000
    shared = {
        "seed": int(source.summary["seeds"]["start"], 16) + np.arange(count),
        "columns": np.full(count, "3", object),
        "counter_leaf_visits": np.full(count, 1000),
    }
    games = {
        arm: shared | {name: rng.integers(1, 10**6, count) for name in (*TALLIES, "seconds")}
        for arm in ("candidate", "baseline")
    }
    files = {
        "config.yaml": [record.config_text(source.config, "run")],
        "games.csv": games_text(games),
    }
    run = Run.save(
        tmp_path / "runs" / "one",
        source.summary | summarise(*games.values()) | {"format": Run.FORMAT},
        files,
    )
    page = run.write_page().read_text()
    assert re.search("leaf visits.*30,000,000.*1,000.0", page)
    assert len(page) < 60_000


@pytest.mark.parametrize("cap", [40, 900])
def test_survival_is_the_kaplan_meier_estimate(cap):
    lives = np.random.default_rng(2).geometric(3 / cap, 2000)
    moves, censored = np.minimum(lives, cap), lives > cap
    steps, alive = run_charts.survival(moves, censored)
    expected = stats.ecdf(stats.CensoredData.right_censored(moves, censored)).sf.evaluate(steps)
    assert (steps[0], steps[-1]) == (0, cap)
    assert alive == pytest.approx(expected)
    assert alive[-1] == pytest.approx(censored.mean()) != 0


def test_the_running_estimate_has_the_bounds_of_the_games_so_far():
    values = np.random.default_rng(3).integers(10**9, 10**9 + 50, 1000)
    points = run_charts.running_estimate(values)
    assert points[-1, 0] == 1000
    for count, *drawn in points[::20]:
        first = values[: int(count)]
        bounds = slow_bounds(first)
        assert drawn == pytest.approx([first.mean(), *bounds], abs=1e-4, rel=0)


@pytest.mark.slow
def test_adjustment_added_afterwards_is_that_of_an_adjusted_run_and_keeps_the_verdict(
    made, command
):
    folder, direct = made("gate=better"), made("luck_adjust=true", "luck.discs=0.5")
    before = Run.open(folder).summary
    done = command("report", folder, "luck_adjust=true", "luck.discs=0.5")
    assert (done.status, "drop7 sync" in done.err) == (0, True)
    after = Run.open(folder).summary
    for block in ("candidate", "baseline", "paired"):
        assert after[block].pop("adjusted") == Run.open(direct).summary[block]["adjusted"]
    assert after.pop("adjusted_afterwards")["time"]
    assert after | {"files": None} == before | {"files": None}
    assert (folder / "games.csv").read_bytes() == (direct / "games.csv").read_bytes()
    assert "added afterwards" in (folder / "report.html").read_text()

    adjusted = contents(folder)
    assert "already" in command("report", folder, "luck_adjust=true").err
    assert contents(folder) == adjusted


@pytest.mark.slow
def test_a_run_reproduces_wherever_a_new_adjustment_is_cut_off(made, command, monkeypatch):
    folder = made("luck_adjust=true", "seeds.games=2")
    model = Path(__file__).parents[4] / "policies/learned/weights/value_v1.npz"
    shutil.copy(model, "mine.npz")
    states = []

    def replace_and_copy(path, pieces, **options):
        replace_file(path, pieces, **options)
        states.append(shutil.copytree(folder, f"state{len(states)}"))

    monkeypatch.setattr(record, "replace_file", replace_and_copy)
    words = ("luck_adjust=true", "luck.reveals=0.1", "luck.model=mine.npz")
    earlier = games_of(folder, "candidate")
    assert command("report", folder, *words).status == 0
    monkeypatch.setattr(record, "replace_file", replace_file)
    assert games_of(folder, "candidate") != earlier
    assert len(states) > 4
    Path("mine.npz").rename("moved.npz")
    assert command("reproduce", *states, *QUIET).status == 0
    assert command("report", *states[1::3], *words[:2], "luck.model=moved.npz").status == 0
    for state in states[1::3]:
        assert games_of(Path(state), "candidate") == games_of(folder, "candidate")


@pytest.mark.slow
def test_an_adjustment_that_a_gate_was_judged_on_is_never_replaced(made, command):
    free, judged = made(), made("gate=better_adjusted", "luck_adjust=true")
    before = contents(free), contents(judged)
    done = command("report", free, judged, "luck_adjust=true", "luck.discs=0.1")
    assert (done.status, "never replaced" in done.err) == (2, True)
    assert command("report", judged, "luck_adjust=true").status == 0
    assert (contents(free), contents(judged)) == before


@pytest.mark.parametrize(
    ("words", "damage", "problem"),
    [
        (["luck.discs=1"], {}, "without luck_adjust=true"),
        (["luck_adjust=true", "luck.depth=9"], {}, "luck.depth"),
        (["seeds.games=3"], {}, "not a setting of this command"),
        ([], {"games.csv": lambda text: text.rsplit("\n", 2)[0]}, "cut short"),
        ([], {"games.csv": lambda text: ""}, "lacks the column arm"),
        ([], {"config.yaml": lambda text: "["}, "not a config"),
        ([], {"summary.json": lambda text: json.dumps({"format": 1})}, "damaged"),
        (["luck_adjust=true"], {"games.csv": lambda t: t.replace(" 3", " 9")}, "be replayed"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(command, words, damage, problem):
    folder = Path(shutil.copytree(FINDINGS / "fair_d4", "old"))  # its files have no hashes
    for name, change in damage.items():
        (folder / name).write_text(change((folder / name).read_text()))
    before = contents(folder)
    done = command("report", folder, *words)
    assert (done.status, problem in done.err) == (2, True), done.err
    assert contents(folder) == before


@pytest.mark.slow
def test_a_run_that_stopped_early_says_so_and_can_still_be_adjusted(made, command):
    gate = "gate={name: soon, conditions: [paired.upper < 0], sequential: {first_look: 32}}"
    folder = made("candidate=centre", "baseline=random", "seeds.games=256", gate)
    played = len(games_of(folder, "candidate"))
    assert played < 256
    assert f"after {played} of 256 seeds" in (folder / "report.html").read_text()
    assert command("report", folder, "luck_adjust=true").status == 0
    assert command("reproduce", folder, *QUIET).status == 0
    shown = command("compare", folder, made("seeds.games=256")).out
    assert "stopped early" in shown
    assert f"{played} paired" in shown


def test_saving_a_run_clears_the_draft_of_a_killed_one(made):
    left = Path("results/.drafts/killed")
    left.mkdir(parents=True)
    made()
    assert not left.exists()
