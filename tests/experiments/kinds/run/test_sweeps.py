"""A sweep is a record of its own, whether it finished, was killed, or is from a release."""

import shutil
from pathlib import Path

import pytest

from experiments import records
from experiments.api.results import report, reproduce
from experiments.kinds.run.record import Run, Sweep
from policies import RandomSettings
from tests.formats import SAMPLES

SALTS = ("-m", "name=salts", "candidate.salt=1,2,3", "workers=1", "--json")
QUIET = {"tracking": {"enabled": False}, "workers": 1}


def break_salt_2(patch):
    def build(settings, rules, build=RandomSettings.build):
        policy = build(settings, rules)
        if settings.salt == 2:
            policy.choose = lambda positions: 1 / 0
        return policy

    patch.setattr(RandomSettings, "build", build)


def test_a_failed_variant_is_recorded_and_stops_no_other_until_it_is_mended(run, monkeypatch):
    with monkeypatch.context() as patch:
        break_salt_2(patch)
        done, alone = run(*SALTS), run("candidate.salt=2")
    assert (done.status, alone.status) == (1, 1)
    assert [each["sweep"]["varied"]["candidate.salt"] for each in done.summaries] == [1, 3]
    assert "salt=2 failed: the candidate raised ZeroDivisionError" in done.err
    assert "the candidate raised ZeroDivisionError" in alone.err
    sweep = records.find("salts", "results")
    assert [each.label for each in sweep.runs] == ["salt=1", "salt=3"]
    assert (list(sweep.summary["failed"]), sweep.summary["variants"]) == (["salt=2"], 3)

    assert run(*SALTS).status == 0
    sweep = records.find("salts", "results")
    assert (len(sweep.runs), sweep.summary["failed"]) == (3, {})
    assert "ZeroDivisionError" not in (sweep.folder / "report.html").read_text()


def test_a_killed_sweep_is_made_up_from_its_runs(run):
    *_, last = run(*SALTS).summaries
    saved = records.find("salts", "results").summary
    shutil.rmtree("results/sweeps")
    whole = records.find("salts", "results").summary
    for key in ("id", "name", "swept", "variants", "runs", "failed", "finished", "experiment"):
        assert whole[key] == saved[key]
    shutil.rmtree(last["run_dir"])
    killed = records.find("salts", "results")
    assert (len(killed.runs), killed.summary["variants"], killed.saved) == (2, 3, False)
    assert not killed.summary["finished"]


def test_a_run_whose_name_looks_like_a_variants_id_is_no_sweep(run):
    run("name=study-1700000000-2-b")
    assert Sweep.saved_in(Path("results")) == []


@pytest.mark.slow
def test_a_released_sweep_opens_and_reproduces_and_gains_no_folder(tmp_path):
    results = shutil.copytree(SAMPLES / "2", tmp_path / "results")
    (folder,) = Sweep.saved_in(results)
    sweep = Sweep.open(folder)
    assert (sweep.summary["swept"], sweep.summary["finished"]) == (["candidate.args.lean"], True)
    assert list(map(type, report("leaning", results_dir=results))) == [Run, Run]
    found = reproduce(sweep, trust=True, results_dir=results, **QUIET)
    assert found.matches
    assert set(found.table()["of"]) == {each.folder.name for each in sweep.runs}
    assert not (results / "sweeps").exists()
