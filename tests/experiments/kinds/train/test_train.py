import json
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

import experiments
from drop7 import SettingError
from experiments.config.load import Request
from experiments.kinds.train.kind import KIND
from experiments.kinds.train.record import Training
from experiments.playing.observer import Observer
from experiments.playing.workspace import Workspace
from experiments.records import compare, find, prepare
from experiments.storage.record import Damaged
from experiments.utils.files import file_lock
from policies.learned.model import load_model
from policies.learned.training.state import State
from tests.formats import SAMPLES

pytestmark = pytest.mark.slow

TINY = (
    *("train", "width=64", "laps=2", "trial_games=40", "rules.max_moves=60"),
    *("method.samples=30000", "method.games=32", "method.shards=2", "method.batch=256"),
    "workers=1",
)
QUIET = (*TINY, "tracking.enabled=false")
LEAST = (*QUIET, "trial_games=2", "rules.max_moves=9", "method.samples=64", "method.games=4")
FINDINGS = SAMPLES.parents[1] / "results/findings"


def only_folder(results):
    [folder] = [each for each in (results / "models").iterdir() if each.is_dir()]
    return folder


def test_a_trained_model_plays_and_its_run_repeats_anywhere(command, run, tmp_path):
    done = command(*QUIET)
    model = only_folder(tmp_path / "results") / "model.npz"
    assert done.status == 0 and "td, lap 1/2: " in done.err
    [printed] = [shlex.split(line)[2:] for line in done.out.splitlines() if "drop7 run" in line]
    own, shipped = (
        run(*words, "--json").summaries[0] for words in (printed, ["candidate=learned"])
    )
    assert load_model(str(model)).hash in own["provenance"]["models"].values()
    assert own["provenance"]["fingerprints"] != shipped["provenance"]["fingerprints"]

    moved = shutil.move(own["run_dir"], tmp_path / "moved")
    shutil.rmtree(tmp_path / "results")
    config = Path(moved, "config.yaml").read_text()
    assert "policy: learned_v1" in config and str(tmp_path) not in config
    assert command("reproduce", moved, "tracking.enabled=false").status == 0


def test_trials_are_held_under_a_chosen_policy_and_the_training_reproduces(command, tmp_path):
    chosen = "trial_policy=rollout", "trial_policy.tapes=14", "laps=1"
    done, folder = command(*LEAST, *chosen), only_folder(tmp_path / "results")
    assert done.status == 0 and "under rollout, with luck-adjusted scores" in " ".join(
        done.out.split()
    )
    assert command("reproduce", folder, "workers=2", "tracking.enabled=false").status == 0
    assert command(*LEAST).status == 0
    compared = command("compare", *(tmp_path / "results/models").glob("td-*"))
    assert compared.status == 0 and "differ in trial_policy" in compared.err


def test_a_users_trial_policy_is_checked_before_any_training(command, tmp_path):
    Path("mine.py").write_text("class Wrong:\n    pass\n")
    own = "trial_policy=python", "trial_policy.target=mine.py:Wrong"
    refused = command(*LEAST, *own, "trial_policy.policies.inner=learned")
    assert refused.status == 2 and "must be a function, or a subclass" in refused.err
    assert not (tmp_path / "results").exists()


def test_the_printed_command_finds_the_model_of_a_conservative_base(command, released):
    base = "method.base=learned", f"method.base.model={released}/model.npz"
    done = command(*LEAST, "method=conservative", *base, "method.samples=64", "method.games=4")
    shutil.rmtree(released)
    [printed] = [shlex.split(line)[1:] for line in done.out.splitlines() if "drop7 run" in line]
    assert "candidate=conservative" in printed
    assert command(*printed, "seeds.games=2", "workers=1", "tracking.enabled=false").status == 0


def test_a_killed_training_carries_on_to_the_same_weights(command, tmp_path):
    longer = (*QUIET, "laps=6", "trial_games=8", "workers=2")
    process = subprocess.Popen([sys.executable, "-m", "experiments", *longer], cwd=tmp_path)
    while not list(tmp_path.glob("results/models/*/laps.json")):
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    folder = only_folder(tmp_path / "results")
    assert len(json.loads((folder / "laps.json").read_text())) < 6
    assert command(*longer, "workers=1").status == 0
    again = command("train", folder / "config.yaml", "results_dir=again", *QUIET[-2:])
    assert again.status == 0
    resumed, unbroken = (
        load_model(str(each / "model.npz")) for each in (folder, only_folder(tmp_path / "again"))
    )
    assert resumed.hash == unbroken.hash and len(resumed.recipe["laps"]) == 6


def test_a_cluster_plays_the_games_and_changes_no_weight(command, monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed")
    words = *LEAST, "--json"
    (here,) = command(*words, "results_dir=here").summaries
    monkeypatch.setattr("policies.learned.training.loop.SelfPlay", None)  # only in this process
    places = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    # Its worker needs no process of its own, since it plays in another.
    options = {"protocol": "tcp", "processes": False, "n_workers": 1, "threads_per_worker": 1}
    with distributed.LocalCluster(**places, **options) as cluster:
        done = command(*words, "backend=dask", f"backend.address={cluster.scheduler_address}")
    assert done.status == 0, done.err
    there, here = (Training.open(Path(each["folder"])) for each in (*done.summaries, here))
    assert (there.folder.name, there.figures()) == (here.folder.name, here.figures())


def test_a_flipped_bit_never_changes_what_a_checkpoint_gives(tmp_path):
    def contents(path):
        state = State.read(path)
        arrays = [state.games, *state.pending, *state.incumbent[0], state.learners[0].weights]
        return state.counts, [array.tobytes() for array in arrays]

    [released] = SAMPLES.glob("2/models/*/checkpoint.npz")
    whole, expected, noticed = released.read_bytes(), contents(released), 0
    shapes = [found.end() for found in re.finditer(rb"'shape': \(\d*,? ?", whole)]
    for place in [*shapes, len(whole) // 2, *range(len(whole) - 600, len(whole), 13)]:
        damaged = bytearray(whole)
        damaged[place] ^= 2
        (tmp_path / "checkpoint.npz").write_bytes(damaged)
        try:
            assert contents(tmp_path / "checkpoint.npz") == expected
        except SettingError as error:
            noticed += "is damaged" in str(error)
    assert noticed > len(shapes)


@pytest.fixture
def released(tmp_path):
    """Half a training, with no summary."""
    [folder] = shutil.copytree(SAMPLES / "2/models", tmp_path / "results/models").iterdir()
    return folder


def carry_on(command, folder):
    return command("train", folder / "config.yaml", "workers=1", "tracking.enabled=false", "--json")


def test_a_kill_at_any_write_leaves_a_sound_folder_with_the_same_end(command, monkeypatch):
    def stopping(file, target):
        if next(left) <= 0:
            raise OSError("stopped")
        return replace(file, target)

    replace, ends = Path.replace, set()
    monkeypatch.setattr(Path, "replace", stopping)
    for writes in range(100):
        words, left = (*LEAST, f"results_dir={writes}", "--json"), count(writes, -1)
        stopped = command(*words).status
        if Training.is_at(folder := only_folder(Path(str(writes)))):
            assert Training.open(folder).check().view().rows
        left = count(1)
        assert command(*words).status == 0
        ends.add(str(Training.open(folder).check().figures()))
        if not stopped:
            break
    assert writes > 8 and len(ends) == 1


@pytest.mark.parametrize("finished", [False, True], ids=["released", "today's"])
def test_damage_is_noticed_and_mended_from_the_checkpoint(command, released, finished):
    kept = shutil.copy(released / "config.yaml", "kept.yaml")
    if finished:
        assert carry_on(command, released).status == 0
    whole, ends = shutil.copytree(released, "whole"), set()
    edits = {
        "laps.json": lambda text: text.replace(b"89589.5", b"99589.5"),
        "config.yaml": lambda text: text.replace(b"seed: 0", b"seed: 1"),
        "model.npz": lambda text: text[:-99],
        Training.SUMMARY: lambda text: text.replace(b"89589.5", b"99589.5"),
    }
    for name in list(edits)[: 3 + finished]:
        shutil.rmtree(released)
        shutil.copytree(whole, released)
        (released / name).write_bytes(edits[name]((released / name).read_bytes()))
        with pytest.raises(Damaged, match=name):
            Training.open(released).check()
        assert f"has a damaged {name}" in command("train", kept, "tracking.enabled=false").err
        ends.add(str(Training.open(released).check().figures()))
    assert len(ends) == 1
    (released / "checkpoint.npz").write_bytes(b"PK")
    with pytest.raises(Damaged, match="checkpoint"):
        Training.open(released).check()
    assert carry_on(command, released).status == 2


def test_a_released_training_carries_on_in_its_own_folder(command, released):
    before, config = find("td", "results").view(), (released / "config.yaml").read_bytes()
    assert before.status == "running" and "drop7 train" in before.conclusion[1].text
    (done,) = carry_on(command, released).summaries
    assert (done["model"], done["laps"][:1]) == (str(released / "model.npz"), before.rows)
    after = find("td", "results").view()
    assert (after.status, after.tracked.key) == ("finished", before.tracked.key)
    assert (released / "config.yaml").read_bytes() == config
    (released / "checkpoint.npz").unlink()
    assert carry_on(command, released).summaries == [done]


def test_two_commands_cannot_train_in_one_folder(command, released):
    with file_lock(released.with_name(f".{released.name}.lock")):
        refused = carry_on(command, released)
    assert refused.status == 1 and "already training" in refused.err
    assert len(Training.open(released).laps) == 1


def test_an_unfinished_training_reproduces_as_far_as_it_came(tmp_path, released):
    request = Request(None, LEAST[1:], settings={"results_dir": str(tmp_path), "laps": 2})
    job = KIND.load(request)
    with Workspace(job.site, Observer()) as workspace, closing(KIND.work(job, workspace)) as laps:
        first = next(laps)
    again = prepare(first, [], Observer())()
    assert again.matches and len(first.laps) == 1
    assert {"model_hash", "lap 1.mean_score"} <= set(again.table()["figure"])
    thinned = prepare(Training.open(released), [], Observer())()  # its weights were edited
    assert thinned.table().query("not same")["figure"].tolist() == ["model_hash"]


def test_python_trains_with_keywords_and_finds_the_training_again(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    training = experiments.run_training(*LEAST[1:], name="mine", rate=0.002)
    assert training.config["rate"] == 0.002 and training.table()["lap"].tolist() == [1, 2]
    assert load_model(str(training.model)).hash == training.summary["model_hash"]
    assert experiments.load_run("mine").folder == training.folder


def test_a_sweeps_trainings_are_compared_in_one_table_and_one_chart(command):
    done = command(*LEAST, "-m", "rate=0.001,0.01", "--json").summaries
    assert [each["name"] for each in done] == ["td rate=0.001", "td rate=0.01"]
    wide = find("wide", FINDINGS.parent)
    assert "To play it:" not in str(wide.view().conclusion) and wide.view().charts()["score"]
    warnings = []
    view = compare([*(find(each["folder"], "results") for each in done), wide], warnings.append)
    table = view.table().set_index("training")
    assert table.index[0] == "wide" and table["score"].is_monotonic_decreasing
    assert table.loc["td rate=0.01", "rate"] == 0.01 and "rules.max_moves" in warnings[0]
    assert table["start.model"].dropna().to_dict() == {"wide": "value_v1"}
    lines = [mark for mark in view.charts()["score"].marks if mark.tip is None]
    assert lines[0].ys.tolist() == [lap["mean_score"] for lap in wide.laps] and len(lines) == 3


def test_a_stored_training_keeps_the_policy_of_its_trials():
    assert "under champion_fast_v2" in find("third", FINDINGS.parent).view().about[0]


def test_a_training_with_a_users_teacher_is_never_served_again(command, monkeypatch, tmp_path):
    Path("mine.py").write_text(
        "def worth(p):\n    best = int(open('best.txt').read())\n"
        "    return [-abs(column - best) for column in range(7)]"
    )
    teacher = "method=expert", "method.teacher=python", "method.teacher.target=mine.py:worth"
    small = "method.samples=64", "method.games=4", "method.teacher_games=4", "laps=1"
    errors = {}
    for best in "03":
        Path("best.txt").write_text(best)
        done = command(*QUIET, *teacher, *small, "--json")
        assert done.status == 0, done.err
        errors[done.summaries[0]["model"]] = done.summaries[0]["laps"][0]["rms_error"]
    assert len(set(errors.values())) == 2 and all(Path(model).exists() for model in errors)

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    refused = command("train", Path(min(errors)).with_name("config.yaml"))
    assert refused.status == 2 and "--trust" in refused.err


def test_learning_curves_reach_mlflow_once(command, tmp_path):
    assert all("/#/experiments/" in command(*LEAST, "tracking.enabled=true").out for _ in range(2))
    laps = json.loads((only_folder(tmp_path / "results") / "laps.json").read_text())
    database = sqlite3.connect(tmp_path / "results/mlflow.db")
    curve = database.execute("SELECT step, value FROM metrics WHERE key = 'mean_score'").fetchall()
    assert sorted(curve) == [(lap["lap"], lap["mean_score"]) for lap in laps]
    assert database.execute("SELECT status FROM runs").fetchall() == [("FINISHED",)]


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("width=100", "width: must be a multiple of 64"),
        ("trial_policy=fair", "trial_policy: must play a model"),
        ("trial_policy=conservative", "trial_policy: plays an ensemble"),
        ("method=experts", "did you mean expert"),
        ("method.tapes=3", "method.tapes: is not a setting of method td"),
        ("start.model=nowhere.npz", "start.model: cannot read nowhere.npz"),
        ("start.model=value_v1", "start.model: needs method.members=1 and width=128 or more"),
    ],
)
def test_bad_settings_are_refused_by_name(command, tmp_path, word, message):
    refused = command(*QUIET, word)
    assert refused.status == 2 and message in refused.err
    assert not (tmp_path / "results").exists()
