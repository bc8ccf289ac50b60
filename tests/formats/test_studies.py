"""The sweep, the audit and the tuning of every sample that has them must open, whole."""

import json
import shutil

import pytest

from experiments import load_runs
from tests.formats import SAMPLES

QUIET = "tracking.enabled=false"


@pytest.fixture(params=sorted(folder.parent.name for folder in SAMPLES.glob("*/audits")))
def results(request, tmp_path):
    return shutil.copytree(SAMPLES / request.param, tmp_path / "results")


def test_the_sweep_is_ranked_with_the_verdicts_that_it_was_given(results, command):
    runs = load_runs(results, sweep="leaning")
    saved = [json.loads((run.folder / "summary.json").read_text()) for run in runs]
    assert runs.table()["verdict"].tolist() == [each["verdict"] for each in saved]
    assert command("compare", "leaning").status == 0


@pytest.mark.slow
def test_the_sweep_reproduces(results, command):
    assert "2 of 2 reproduced" in command("reproduce", "leaning", "--trust", QUIET).out


@pytest.mark.slow
def test_the_audits_config_gives_its_gain_again(results, command):
    [folder] = results.glob("audits/*")
    saved = json.loads((folder / "audit.json").read_text())["variants"][0]["audit"]
    [again] = command("audit", folder / "config-1.yaml", QUIET, "--json").summaries
    assert [again["audit"][name] for name in ("gain", "regret")] == [saved["gain"], saved["regret"]]


@pytest.mark.slow
def test_the_tunings_winner_plays(results, command):
    [folder] = results.glob("tunings/*")
    best = json.loads((folder / "tune.json").read_text())["best"]
    [summary] = command("run", folder / "best.yaml", QUIET, "--json").summaries
    [run] = [each for each in load_runs(results) if each.folder.name == summary["id"]]
    assert run.config["candidate"]["horizon"] == best["candidate.horizon"]
