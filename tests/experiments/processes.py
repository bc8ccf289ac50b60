"""Real processes for tests: the `drop7` command, and what it leaves behind."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {"PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"}

# Answers the check before the first game. Then it starts a program that never ends, says so in a
# file, and holds the GIL for good.
STUCK_POLICY = """
import ctypes, itertools, os, pathlib, subprocess

calls = itertools.count()

def pick(position):
    if next(calls) < 60:
        return position.legal_columns[0]
    child = subprocess.Popen(["sleep", "600"])
    pathlib.Path({folder!r}, f"{{os.getpid()}} {{child.pid}}").touch()
    ctypes.PyDLL(None).sleep(600)
"""


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@contextmanager
def started(*words, environment=None, **options):
    """`python WORDS` in a process group of its own, as a shell would start it."""
    process = subprocess.Popen(
        [sys.executable, *map(str, words)],
        env=os.environ | ENVIRONMENT | (environment or {}),
        start_new_session=True,
        text=True,
        **options,
    )
    with process:
        try:
            yield process
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def stuck_run(folder, players, *words):
    """A run whose players are all inside a move, and the ids of those and of their children."""
    marks = folder / "marks"
    marks.mkdir()
    (folder / "stuck.py").write_text(STUCK_POLICY.format(folder=str(marks)))
    words = ("candidate=python", "candidate.target=stuck.py:pick", "baseline=none", *words)
    command = ("-m", "experiments", "run", "tracking.enabled=false", f"workers={players}", *words)
    with started(*command, cwd=folder, stderr=subprocess.PIPE) as process:
        wait_for(lambda: len(list(marks.iterdir())) == players or process.poll() is not None)
        assert process.poll() is None, process.stderr.read()
        yield process, [int(pid) for mark in marks.iterdir() for pid in mark.name.split()]


def games_of(finished):
    assert finished.status == 0, finished.err
    table = pd.read_csv(Path(finished.summaries[0]["run_dir"], "games.csv"), dtype=str)
    return table.drop(columns="seconds").to_dict("list")
