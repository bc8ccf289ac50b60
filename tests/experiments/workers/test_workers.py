"""Users' policies in local workers: how they stop, what they print, and when games are reused."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from experiments.cli.terminal.callback import TerminalCallback
from experiments.workers import waits
from policies import PythonSettings
from tests.experiments.processes import games_of, is_running, started, stuck_run, wait_for

pytestmark = pytest.mark.slow

MINE = ("candidate=python", "candidate.target=mine.py:pick", "--json")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs forked workers and /proc")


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
    resumed = run(*words)
    assert 0 < resumed.summaries[0]["games_reused"] < 64
    assert games_of(resumed) == games_of(run(*words, "results_dir=unbroken"))


@on_linux
def test_a_policy_may_multiply_matrices_and_print(tmp_path):
    (tmp_path / "mine.py").write_text(
        """
import os
import numpy as np

weights = np.arange(300 * 300).reshape(300, 300) % 7 / 7
weights @ weights  # starts the library's threads before any fork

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


@on_linux
def test_a_stopped_worker_is_named_with_the_command_that_resumes_it(run, monkeypatch):
    Path("mine.py").write_text(
        """
import itertools, os, signal

calls = itertools.count()

def pick(position):
    if next(calls) == 100 and not os.path.exists("resumed"):
        os.kill(os.getpid(), signal.SIGSTOP)
    return position.legal_columns[-1]
"""
    )

    def follow_the_advice(_, message):
        if advice := re.search(r"for a move of the candidate, .* is stopped; `(.*)`", message):
            Path("resumed").touch()
            subprocess.run(advice[1], shell=True, check=True)

    monkeypatch.setattr(waits, "SILENT_SECONDS", 0.5)
    monkeypatch.setattr(TerminalCallback, "warn", follow_the_advice)
    stopped = run(*MINE, "workers=1")
    assert Path("resumed").exists()
    assert games_of(stopped) == games_of(run(*MINE, "results_dir=unbroken"))


@pytest.mark.parametrize("workers", [1, 2])
def test_a_very_deep_search_says_how_long_a_move_takes(tmp_path, workers):
    code = (
        "import sys; from experiments import cli; from experiments.workers import waits;"
        "waits.SILENT_SECONDS = 1; cli.main(sys.argv[1:])"
    )
    deep = "candidate=fair", "candidate.depth=5", "candidate.strata=49", "baseline=none"
    words = "-c", code, "run", *deep, f"workers={workers}", "tracking.enabled=false"
    with started(*words, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        line = next(line for line in process.stderr if "takes roughly" in line)
    assert re.match(r"warning: waited \d+ s for a move of the candidate", line)
    assert "A lower candidate.depth" in line


def test_long_waits_on_one_subject_are_told_once_and_then_ever_more_rarely(monkeypatch):
    now, noted = time.monotonic(), waits.Waits()
    monkeypatch.setattr(waits, "monotonic", lambda: now)
    with noted.waiting("arm", "first {}".format), noted.waiting("arm", "second {}".format):
        told = []
        for _ in range(30):
            now += 10
            told += noted.overdue()
    now += 10_000
    assert [*told, *noted.overdue()] == ["first 20 s", "first 90 s"]


@on_linux
def test_forking_workers_gives_no_deprecation_warning(tmp_path):
    """Python warns from 3.12 on."""
    (tmp_path / "mine.py").write_text("def pick(position): return position.legal_columns[0]")
    words = "-m", "experiments", "run", *MINE, "baseline=none", "tracking.enabled=false"
    with started("-Walways", *words, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        assert "fork" not in process.stderr.read()
        assert process.wait() == 0


def test_a_policy_that_exits_is_reported_with_its_place(run):
    Path("mine.py").write_text("def pick(position):\n    raise SystemExit(0)\n")
    done = run(*MINE)
    assert (done.status, done.out) == (1, "")
    assert "SystemExit" in done.err and "mine.py, line 2" in done.err and "move 1" in done.err


def play_side(run, monkeypatch, side):
    """The same files each time, and so the same fingerprint, but other games for another side."""
    Path("mine.py").write_text(
        "import os\ndef pick(position): return position.legal_columns[int(os.environ['SIDE'])]"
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
