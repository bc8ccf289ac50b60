"""Every command takes the same names for a run."""

import shutil
from pathlib import Path

import pytest

from drop7 import SettingError
from experiments import load_run, load_runs
from experiments.records import locate

QUIET = ("tracking.enabled=false", "workers=1")
AFTER_THE_RUN = {
    "reproduce": QUIET,
    "report": [],
    "compare": [],
    "replay": ["0x10000000"],
    "explain": ["0x10000000", "1"],
    "plan": [],
}


@pytest.fixture
def save(run):
    def saved(*words):
        return [Path(each["run_dir"]) for each in run("workers=1", *words, "--json").summaries]

    return saved


@pytest.mark.parametrize("name", AFTER_THE_RUN)
def test_a_command_takes_every_name_of_a_run(command, save, name):
    (folder,) = save("name=my run", "results_dir=a=b")
    shutil.copytree(folder, "a=b/findings/kept")
    for word in (folder.name[:-3], "my run", "kept", folder.name, folder, folder / "games.csv"):
        done = command(name, word, *AFTER_THE_RUN[name], "results_dir=a=b")
        assert done.status == 0, (word, done.err)
        assert load_run(word, "a=b").summary["id"] == folder.name


@pytest.mark.slow
@pytest.mark.parametrize("name", AFTER_THE_RUN)
def test_a_sweep_is_all_its_runs_or_is_refused_where_one_is_needed(command, save, name):
    folders = save("-m", "name=caps", "rules.max_moves=8,9")
    save("-m", "name=caps2", "rules.max_moves=8,9")
    sweep = load_run(folders[0]).summary["sweep"]["id"]
    for word in ("caps", sweep, sweep[:-2]):
        assert [run.folder for run in load_runs(sweep=word)] == folders
        done = command(name, word, *AFTER_THE_RUN[name])
        if name in ("replay", "explain", "plan"):
            assert (done.status, "is a sweep" in done.err) == (2, True)
        else:
            assert done.status == 0, done.err
            assert all(f"={cap}" in done.out or f"-{cap}" in done.out for cap in (8, 9))


def test_a_name_that_fits_several_runs_or_none_is_refused(save):
    for name in ("one", "twin", "twin", "日本"):
        save(f"name={name}")
    for caps in ("8,9", "7,8"):
        save("-m", "name=caps", f"rules.max_moves={caps}")
    refusals = {
        "2": "start of 4 results",
        "twin": "name of 2 results",
        "caps": "name of 2 results",
        "中国": "not a run",
        "onne": "did you mean one",
        "results": "no summary",
        "": "not a run",
        "rollout_gain": "drop7 run experiment=rollout_gain",
        "results/findings/expert": "only with a clone",
    }
    for word, problem in refusals.items():
        with pytest.raises(SettingError, match=problem):
            locate(word, "results")


def test_reproduce_takes_a_findings_name_for_the_publication(command, save):
    save("name=rollout_pi")
    assert "published" in command("reproduce", "rollout_pi", *QUIET, "--games", 1).out
