"""Users' policies in local workers: how they stop, what they print, and when games are reused."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from drop7 import SettingError
from experiments import run_experiment
from experiments.cli.observer import Terminal
from experiments.workers import backends, pool
from policies import PythonSettings
from tests.experiments.processes import games_of, is_running, started, stuck_run, wait_for

pytestmark = pytest.mark.slow

MINE = ("candidate=python", "candidate.target=mine.py:pick", "--json")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")


@on_linux
@pytest.mark.parametrize(
    ("stop", "workers", "status"),
    [(signal.SIGINT, 2, 130), (signal.SIGTERM, 1, 130), (signal.SIGKILL, 2, -9)],
)
def test_a_run_stopped_inside_a_move_leaves_no_process(tmp_path, stop, workers, status):
    with stuck_run(tmp_path, workers) as (process, others):
        assert all(map(is_running, others))
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        assert process.wait(120) == status
    wait_for(lambda: not any(map(is_running, others)))


@on_linux
def test_a_run_carries_on_after_a_dead_worker_to_the_same_games(run):
    Path("mine.py").write_text(
        """
import os, time

moves = 0

def pick(position):
    global moves
    moves += 1
    if moves == 300 and os.path.exists("fragile"):
        if os.fork() == 0:  # holds the worker's pipes open
            time.sleep(600)
        os.kill(os.getpid(), 9)
    return position.legal_columns[-1]
"""
    )
    words = (*MINE, "seeds.games=64", "baseline=none", "workers=2")
    Path("fragile").touch()
    broken = run(*words)
    assert (broken.status, "a worker process died" in broken.err) == (1, True)
    Path("fragile").unlink()
    resumed = run(*words, "workers=1")
    assert 0 < resumed.summaries[0]["games_reused"] < 64
    assert games_of(resumed) == games_of(run(*words, "results_dir=unbroken", "workers=1"))


@on_linux
def test_a_policy_may_multiply_matrices_and_print(tmp_path):
    (tmp_path / "mine.py").write_text(
        """
import os
import numpy as np

weights = np.arange(300 * 300).reshape(300, 300) % 7 / 7
weights @ weights  # starts the library's threads

def pick(position):
    print("from Python")
    os.write(1, b"from C")
    return position.legal_columns[int((weights @ weights)[0, position.disc]) % 2 - 1]
"""
    )
    words = ("-m", "experiments", "run", *MINE, "seeds.games=2", "rules.max_moves=5", "workers=2")
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": tmp_path}
    threads = {"OPENBLAS_NUM_THREADS": "2"}
    with started(*words, "tracking.enabled=false", environment=threads, **options) as process:
        out, err = process.communicate(timeout=300)
    assert json.loads(out)["candidate"]["mean_moves"] == 5
    assert "from Python" in err and "from C" in err


OPENMP_SCRIPT = """
import functools
import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_info, threadpool_limits
from experiments import run_experiment

points = np.random.default_rng(0).random((2000, 7))
with threadpool_limits(2):  # OpenMP's threads start here
    model = KMeans(7, n_init=1, random_state=0).fit(points)

@functools.cache
def cluster(disc):
    return int(model.predict(points[:1000] * disc / 7)[0])

def pick(position):
    column = position.legal_columns[cluster(position.disc) % len(position.legal_columns)]
    with open("threads", "w") as file:
        print({each["num_threads"] for each in threadpool_info()}, file=file)
    return column

words = "baseline=none", "seeds.games=2", "rules.max_moves=3", "tracking.enabled=false"
run = run_experiment(*words, "workers=1", candidate=pick)
print(run.summary["candidate"]["mean_moves"])
"""


def test_a_script_with_no_main_guard_plays_after_openmp_has_started_its_threads(
    tmp_path, monkeypatch
):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    (tmp_path / "script.py").write_text(OPENMP_SCRIPT)
    with started("script.py", cwd=tmp_path, stdout=subprocess.PIPE) as process:
        assert process.communicate(timeout=120)[0] == "3.0\n"
    assert (tmp_path / "threads").read_text() == "{1}\n"


def test_a_file_in_the_working_folder_does_not_replace_a_module_of_pythons(tmp_path):
    (tmp_path / "random.py").write_text("open('ran', 'w')")
    script = "from experiments.workers.process import WorkerProcess as W; W().wait_until_ready()"
    with started("-P", "-c", script, cwd=tmp_path) as process:
        assert process.wait(120) == 0
    assert not (tmp_path / "ran").exists()


@on_linux
def test_a_sweep_keeps_its_worker_and_ends_it_with_its_programs(run):
    Path("mine.py").write_text(
        """
import functools, os, subprocess

@functools.cache
def start():
    child = subprocess.Popen(["sleep", "600"], start_new_session=True)
    open(f"{os.getpid()}-{child.pid}.mark", "w").close()

def pick(position, side):
    start()
    return position.legal_columns[side]
"""
    )
    assert run("-m", *MINE, "+candidate.args.side=0,-1", "workers=1").status == 0
    workers, programs = zip(*(each.stem.split("-") for each in Path().glob("*.mark")), strict=True)
    assert len(set(workers)) == 1
    wait_for(lambda: not any(map(is_running, workers + programs)), 10)


def test_a_short_run_of_shipped_policies_starts_no_process(run, monkeypatch):
    monkeypatch.setattr(backends, "ALONE_SECONDS", 60)
    monkeypatch.setattr(backends, "WorkerProcess", None)
    assert run("workers=2").status == 0


def test_an_object_that_cannot_be_sent_to_a_worker_is_refused_before_any_game(tmp_path):
    lock = threading.Lock()

    def pick(position):
        with lock:
            return position.legal_columns[0]

    with pytest.raises(SettingError, match=r"candidate: .* cannot be sent to a worker process"):
        run_experiment("tracking.enabled=false", candidate=pick, results_dir=str(tmp_path))
    assert not (tmp_path / "games.db").exists()


def test_a_long_wait_gets_one_warning(run, monkeypatch):
    warnings = []
    monkeypatch.setattr(pool, "SILENT_SECONDS", 0)
    monkeypatch.setattr(pool, "REPORT_SECONDS", 0.001)
    monkeypatch.setattr(Terminal, "warn", lambda _, message: warnings.append(message))
    assert run("baseline=none", "seeds.games=2000", "workers=1").status == 0
    assert ["still waiting" in each and "the candidate" in each for each in warnings] == [True]


def test_a_policy_that_exits_is_reported_with_its_place(run):
    Path("mine.py").write_text("def pick(position):\n    raise SystemExit(0)\n")
    done = run(*MINE)
    assert (done.status, done.out) == (1, "")
    assert "SystemExit" in done.err and "mine.py, line 2" in done.err and "move 1" in done.err


def play_side(run, monkeypatch, side):
    """The same files each time, and so the same fingerprint, but other games for another side.

    The variable is read in a way that the watcher of inputs cannot see.
    """
    Path("mine.py").write_text(
        "import os\ndef pick(p): return p.legal_columns[int(os.environ._data[b'SIDE'])]"
    )
    monkeypatch.setenv("SIDE", str(side))
    done = run(*MINE)
    opening = games_of(done)["columns"][0][0]
    return opening, done.summaries[0]["games_played"], "DISAGREES" in done.err


def test_a_users_stored_games_are_reused_only_if_one_of_them_replays(run, monkeypatch):
    assert [play_side(run, monkeypatch, side) for side in (0, 0, -1, -1)] == [
        ("0", 16, False),
        ("0", 0, False),
        ("6", 8, True),
        ("6", 0, False),
    ]


def test_code_that_no_fingerprint_names_is_always_played_afresh(run, monkeypatch):
    monkeypatch.setattr(PythonSettings, "reusable", False)
    assert [play_side(run, monkeypatch, side) for side in (0, 0, -1)] == [
        ("0", 16, False),
        ("0", 8, False),
        ("6", 8, False),
    ]
