import html
import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from experiments import compare
from experiments.kinds.run.record import Run, Sweep
from policies import RandomSettings
from tests.experiments.statistics.slow_bounds import slow_bounds

FINDINGS = Path(__file__).parents[4] / "results" / "findings"


@pytest.fixture
def made(run):
    return lambda *words: [
        Path(summary["run_dir"]) for summary in run("--json", "workers=1", *words).summaries
    ]


def scores(folder, arm="candidate", column="score"):
    games = Run.open(folder).games()
    return games[games.arm == arm].set_index("seed")[column]


def line(done, start):
    (found,) = (each for each in done.out.splitlines() if re.match(start, each))
    return found


def signed(*figures):
    return r"\s+".join(re.escape(f"{figure:+,.0f}") for figure in figures)


def best_first(*folders, column="score"):
    return sorted((scores(each, column=column) for each in folders), key=lambda s: -s.mean())


def test_runs_on_the_same_seeds_are_compared_game_by_game(made, command):
    folders = made("baseline=none", "seeds.games=12") + made(
        "candidate=centre", "seeds.start=0x10000003"
    )
    ahead, behind = best_first(*folders)
    gaps = (ahead - behind).dropna()
    figures = signed(gaps.mean(), *slow_bounds(gaps), slow_bounds(gaps, 2)[0])
    record = f"{sum(gaps > 0)}-{sum(gaps == 0)}-{sum(gaps < 0)}"
    row = line(command("compare", *folders), "#1 - #2")
    assert re.search(rf" 8 paired\s+{figures}\s+{record}", row)


@pytest.mark.parametrize(
    ("other", "why"),
    [("seeds.start=500", "other seeds"), ("rules.level_bonus=7", "other rules or tapes")],
)
def test_other_runs_are_marked_unpaired_and_bounded_as_independent(made, command, other, why):
    folders = made("baseline=none") + made(
        "baseline=none", "candidate.salt=5", "seeds.games=20", other
    )
    ahead, behind = best_first(*folders)
    low, high = stats.ttest_ind(ahead, behind, equal_var=False).confidence_interval(0.9)
    assert f"unpaired: {why}" in line(command("compare", *folders), "#1 - #2")
    [pair] = json.loads(command("compare", *folders, "--json").out)["pairs"]
    assert pair["difference"] == pytest.approx(ahead.mean() - behind.mean())
    assert pair["lower"] <= low + 1e-6 and high - 1e-6 <= pair["upper"]  # Welch's allow for no skew
    assert pair["upper"] - pair["lower"] < 2 * (high - low)


def test_adjusted_runs_are_compared_on_adjusted_scores_unless_asked(command):
    folders = [FINDINGS / "expert", FINDINGS / "default_training"]
    for column, flags in (("adjusted_score", []), ("score", ["--raw"])):
        ahead, behind = best_first(*folders, column=column)
        done = command("compare", *folders, *flags)
        assert re.search(signed((ahead - behind).mean()), line(done, "#1 - #2"))
        assert ("luck-adjusted" in done.out) == (not flags)


def test_the_pairs_in_python_are_those_of_the_command(made, command):
    folders = made("-m", "candidate.salt=1,2,3")
    printed = json.loads(command("compare", *folders, "--json").out)
    pairs = compare(folders).pairs()
    assert pairs.drop(columns=["ahead", "behind"]).to_dict("records") == printed["pairs"]
    first, second, third = (row["label"] for row in printed["ranking"])
    assert list(pairs.ahead + pairs.behind) == [first + second, first + third, second + third]
    assert compare(folders[:1]).pairs().empty


def test_adjustment_never_makes_a_contrast_noisier(command):
    folders = [FINDINGS / "expert", FINDINGS / "long_outcomes"]
    ahead, behind = sorted(folders, key=lambda each: -scores(each, column="adjusted_score").mean())
    raw, adjusted = (
        scores(ahead, column=column) - scores(behind, column=column)
        for column in ("score", "adjusted_score")
    )
    assert adjusted.var() > raw.var()
    figures = signed(raw.mean(), *slow_bounds(raw, 2))  # either might have been the steadier
    assert re.search(rf"paired, raw\s+{figures}", line(command("compare", *folders), "#1 - #2"))


@pytest.mark.slow
def test_a_mixed_sweep_with_a_crashed_variant_reads_the_same_everywhere(run, command, monkeypatch):
    def build(settings, rules, build=RandomSettings.build):
        policy = build(settings, rules)
        if settings.salt == 2:
            policy.choose = lambda positions: 1 / 0
        return policy

    monkeypatch.setattr(RandomSettings, "build", build)
    done = run(
        "-m",
        "name=grid",
        "workers=1",
        "candidate.salt=1,2",
        "luck_adjust=true,false",
        "seeds.games=16",
    )
    (folder,) = Path("results/sweeps").glob("grid-*")
    view, compared = (
        Sweep.open(folder.resolve()).view(),
        command("compare", "grid", "--out", "c.html"),
    )
    pages = [html.unescape(file.read_text()) for file in (folder / "report.html", Path("c.html"))]
    said = [view.conclusion[0].text, view.confirm, "salt=2 luck_adjust=True failed: the candidate"]
    said += [f"{row[side]:+,.0f}" for row in view.rows for side in ("lower", "upper")]
    for shown in (done.out, compared.out, *pages):
        assert [each for each in said if each not in shown] == []
    printed = json.loads(command("compare", "grid", "--json").out)
    assert (printed["ranking"], printed["failed"]) == (view.rows, view.failed)
    assert compare("grid").table().equals(view.table())
    for row, child in zip(view.rows, view.children, strict=True):
        assert child.tracked.name == row["label"]
        for name in ("difference", "lower", "upper", "score"):
            assert child.tracked.metrics[f"answer/{name}"] == row[name]


@pytest.mark.slow
def test_a_sweep_is_ranked_allowing_for_its_size_and_drawn_by_setting(made, command, open_page):
    axes = ("candidate=random,centre", "rules.level_bonus=1000,4000,16000,64000")
    folders = made("-m", "name=grid", *axes)
    done = command("compare", "grid", "--out", "sweep.html")
    gains = [scores(each) - scores(each, "baseline") for each in folders]
    best = max(gains, key=np.mean)
    bounds = slow_bounds(best, 8)
    assert re.search(signed(best.mean(), *bounds), line(done, r"#1 +[a-z]"))
    assert len(re.findall("^#. - #", done.out, re.M)) == 7

    page = open_page(Path("sweep.html").resolve())
    assert page.locator("h1").inner_text() == "grid"
    captions = page.locator("figcaption").all_inner_texts()
    for title in ("Strength against cost", "against candidate", "against rules.level_bonus"):
        assert any(title in caption for caption in captions)
    tips = page.locator("#settings figure").last.locator("circle title").all_text_contents()
    assert sorted(tip.split(": ")[1] for tip in tips) == sorted(f"{g.mean():,.0f}" for g in gains)


def test_a_prefix_of_two_sweeps_is_refused(made, command):
    for name in ("grid-a", "grid-b"):
        made("-m", f"name={name}", "candidate=random,centre")
    done = command("compare", "grid")
    assert (done.status, "2 results' ids: grid-a" in done.err) == (2, True)
    assert "#4" in command("compare", "grid-a", "grid-b").out


@pytest.mark.slow
def test_names_stay_text_and_runs_of_one_game_compare(made, command, open_page):
    name = "<img src=x>[red]\x1b[2J"
    folders = made(f"name={name}", "seeds.games=1") + made("seeds.games=1", "baseline=none")
    done = command("compare", *folders, *made("seeds.games=1", "seeds.start=9"))
    assert r"<img src=x>[red]\x1b[2J" in done.out
    (file,) = Path("results/pages").resolve().iterdir()
    page = open_page(file)
    assert name in page.locator("#ranking").text_content()
    assert page.locator("img").count() == 0


def test_separate_runs_of_one_policy_are_drawn_against_the_setting_that_differs(made, command):
    folders = made("rules.max_moves=10") + made("rules.max_moves=20")
    for others, drawn in (([], True), (made("candidate=centre"), False)):
        assert command("compare", *folders, *others, "--out", "a.html").status == 0
        assert ("Effect against rules.max_moves" in Path("a.html").read_text()) == drawn
