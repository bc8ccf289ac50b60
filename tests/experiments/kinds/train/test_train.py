import json
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from drop7 import SettingError
from experiments.tracking.kinds import read_view
from policies.learned.model import load_model
from policies.learned.training.state import State
from tests.formats import SAMPLES

pytestmark = pytest.mark.slow

TINY = (
    *("train", "width=64", "laps=2", "trial_games=40", "rules.max_moves=60"),
    *("method.samples=30000", "method.games=32", "method.shards=2", "method.batch=256"),
)
QUIET = (*TINY, "tracking.enabled=false")


def only_folder(results):
    [folder] = [each for each in (results / "models").iterdir() if each.is_dir()]
    return folder


def test_a_trained_model_plays_and_its_run_repeats_anywhere(command, run, tmp_path):
    done = command(*QUIET)
    model = only_folder(tmp_path / "results") / "model.npz"
    assert done.status == 0 and f"candidate=learned candidate.model={model}" in done.out
    own, shipped = (
        run("candidate=learned", *words, "--json").summaries[0]
        for words in ([f"candidate.model={model}"], [])
    )
    assert load_model(str(model)).hash in own["provenance"]["models"].values()
    assert own["provenance"]["fingerprints"] != shipped["provenance"]["fingerprints"]

    moved = shutil.move(own["run_dir"], tmp_path / "moved")
    shutil.rmtree(tmp_path / "results")
    config = Path(moved, "config.yaml").read_text()
    assert "policy: learned_v1" in config and str(tmp_path) not in config
    assert command("reproduce", moved, "tracking.enabled=false").status == 0


def test_a_killed_training_carries_on_to_the_same_weights(command, tmp_path):
    longer = (*QUIET, "laps=6", "method.samples=60000")
    process = subprocess.Popen([sys.executable, "-m", "experiments", *longer], cwd=tmp_path)
    while not list(tmp_path.glob("results/models/*/laps.json")):
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    folder = only_folder(tmp_path / "results")
    assert len(json.loads((folder / "laps.json").read_text())) < 6
    assert command(*longer).status == 0
    again = command("train", folder / "config.yaml", "results_dir=again", "tracking.enabled=false")
    assert again.status == 0
    resumed, unbroken = (
        load_model(str(each / "model.npz")) for each in (folder, only_folder(tmp_path / "again"))
    )
    assert resumed.hash == unbroken.hash and len(resumed.recipe["laps"]) == 6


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


def test_a_changed_figure_in_the_laps_is_noticed(tmp_path):
    [laps] = shutil.copytree(SAMPLES / "2/models", tmp_path / "models").glob("*/laps.json")
    laps.write_text(laps.read_text().replace("89589.5", "99589.5"))
    with pytest.raises(SettingError, match=r"laps\.json: is damaged"):
        read_view(laps.parent)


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
    assert all("model-metrics" in command(*TINY).out for _ in range(2))
    laps = json.loads((only_folder(tmp_path / "results") / "laps.json").read_text())
    database = sqlite3.connect(tmp_path / "results/mlflow.db")
    curve = database.execute("SELECT step, value FROM metrics WHERE key = 'mean_score'").fetchall()
    assert sorted(curve) == [(lap["lap"], lap["mean_score"]) for lap in laps]
    assert database.execute("SELECT status FROM runs").fetchall() == [("FINISHED",)]


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("width=100", "width: must be a multiple of 64"),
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
