"""One bound is judged, and that one is saved and shown, for runs and for sweeps."""

import csv
import json
from collections import Counter
from pathlib import Path

import pytest

import experiments

QUIET = "tracking.enabled=false"
# These seeds were picked for their unlucky baseline: seven of twenty equal variants clear a plain
# bound. One still passes, by 137 points, as one does in up to 5% of such sweeps.
EQUAL = ("baseline=random", "gate=better", "seeds.start=0x31001b58", "seeds.games=256")


@pytest.mark.slow
def test_a_variant_is_judged_by_the_bound_for_its_sweep_and_shows_it_everywhere(run, command):
    shown = run("-m", "workers=1", "candidate.salt=range(1,21)", *EQUAL).out
    runs = experiments.load_runs()
    verdicts = [each.summary["verdict"] for each in runs]
    assert Counter(verdicts) == {"fail": 13, "inconclusive": 6, "pass": 1}

    variant = runs[verdicts.index("inconclusive")]
    lower = variant.summary["gate"]["conditions"][0]["seen"]
    command("compare", "sweep", "--out", "a.csv", "--out", "a.tex", "--out", "a.html")
    rows = {row["run"]: row for row in csv.DictReader(Path("a.csv").read_text().splitlines())}
    assert (
        lower == variant.summary["paired"]["lower"] == float(rows[variant.folder.name]["lower"]) < 0
    )
    assert lower == runs.table().loc[variant.folder.name, "paired.lower"]
    assert variant.view().tracked.metrics["answer/lower"] == pytest.approx(lower, abs=0.5)
    report = (variant.folder / "report.html").read_text()
    for text in (shown, report, Path("a.tex").read_text(), Path("a.html").read_text()):
        assert f"{-lower:,.0f}" in text
    assert "does not allow for skew and for a sweep of 20 variants" in report

    assert command("reproduce", variant.folder, "results_dir=elsewhere", QUIET).status == 0
    [again] = command("run", variant.folder / "config.yaml", QUIET, "--json").summaries
    assert (again["verdict"], again["paired"]["lower"]) == ("inconclusive", lower)


def test_a_variant_without_a_gate_reproduces_alone(run, command):
    first, _ = run("-m", "candidate.salt=1,2", "--json").summaries
    assert first["bounds"] == {"rules_version": 3, "variants": 2, "confidence": 0.95}
    assert command("reproduce", first["run_dir"], QUIET).status == 0


def test_a_sweep_with_too_many_ties_shows_no_bound(run, command):
    words = ("candidate=centre", "rules.max_moves=20,25", "gate=better")
    for summary in run("-m", *words, "--json").summaries:
        assert summary["paired"]["lower"] is summary["paired"]["bootstrap_upper"] is None
        assert "answer/lower" not in experiments.load_run(summary["run_dir"]).view().tracked.metrics
    done = command("compare", "sweep", "--json", "--out", "a.tex")
    assert [(row["lower"], row["upper"]) for row in json.loads(done.out)["ranking"]] == [
        (None, None)
    ] * 2
    assert Path("a.tex").read_text().count("& - & - &") == 2


def test_a_ranking_stays_on_raw_scores_if_those_were_judged(run, command):
    words = ("candidate.salt=1,2", "luck_adjust=true", "gate=better", "rules.max_moves=30")
    judged = {each["paired"]["lower"] for each in run("-m", *words, "--json").summaries}
    ranking = json.loads(command("compare", "sweep", "--json").out)["ranking"]
    assert {row["lower"] for row in ranking} == judged and not ranking[0]["adjusted"]
