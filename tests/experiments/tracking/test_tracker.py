"""The process that runs MLflow, its faults, and the commands that use it."""

import csv
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from experiments.tracking import Tracker, tracker
from experiments.tracking.store import locate_store
from tests.experiments.mlflow_tables import artifacts, stored_runs
from tests.experiments.processes import wait_for
from tests.experiments.tracking.made_up import single, sweep
from tests.formats import SAMPLES

CRASHING = """
def pick(position, lean):
    return position.legal_columns[-1 // lean]
"""

# The process, with a stand-in for MLflow. SIGTERM comes just after the end of the input.
STOPPED_TWICE = """
import os, signal, sys
from unittest.mock import Mock
from experiments.tracking import process

def set_handler(number, handler, real=signal.signal):
    if handler == signal.SIG_IGN:
        signal.raise_signal(number)
    real(number, handler)

signal.signal = set_handler
recorder = Mock(close=lambda: os.write(1, b"closed"))
sys.modules["experiments.tracking.recorder"] = Mock(Recorder=lambda *_: recorder)
process.main()
"""


def logged(results, views, uri=None):
    """Return the link and the warnings."""
    warnings = []
    with Tracker(locate_store(results, uri), warnings.append) as tracking:
        for view in views:
            tracking.log(view)
        return tracking.finish(), warnings


@pytest.mark.slow
def test_a_sweep_with_a_crash_is_in_mlflow_as_it_is_in_the_terminal(results, run, command):
    (results.parent / "mine.py").write_text(CRASHING)
    words = "candidate=python", "candidate.target=mine.py:pick", "+candidate.args.lean=0,1,-1"
    done = run("-m", *words, "gate=better", "tracking.enabled=true")
    parent, *rows = stored_runs(results)
    statuses = {row["name"]: row["status"] for row in rows}
    assert statuses == {"lean=1": "FINISHED", "lean=-1": "FINISHED", "lean=0": "FAILED"}
    assert parent["status"] == "FAILED" and f"viewStateShareKey={parent['id']}" in done.out

    def words_in(text):
        return " ".join(text.replace("─", "").split())

    shown = done.out.partition("\n")[2].partition("Saved in")[0]
    assert "lean=0 failed" in shown and "seeds.start=fresh" in shown
    assert words_in(shown) in words_in(parent["tags"]["mlflow.note.content"])
    files = {file.name for file in artifacts(parent).iterdir()}
    assert files >= {"variants.md", "compare.html", "against-candidate-args-lean.png"}
    assert len(list(csv.DictReader((artifacts(parent) / "ranking.csv").open()))) == 2
    assert command("sync") == (0, f"{results / 'mlflow.db'}: 3 up to date\n", "")


@pytest.mark.slow
def test_sync_builds_a_database_from_released_folders_and_names_a_damaged_one(
    results, command, monkeypatch
):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "team")
    shutil.copytree(SAMPLES / "2", results, dirs_exist_ok=True)
    [damaged] = results.glob("runs/*-sample-*/games.csv")
    damaged.write_text("")
    synced = command("sync")
    assert synced.status == 1 and str(damaged) in synced.err
    assert ": 5 logged, 1 damaged" in synced.out
    runs = stored_runs(results, "team")
    assert len(runs) == 10 and sum("mlflow.parentRunId" in run["tags"] for run in runs) == 6
    assert [run["name"] for run in runs if run["status"] != "FINISHED"] == ["td"]


@pytest.mark.slow
def test_an_interrupted_sweep_is_killed_and_a_plot_that_fails_costs_nothing_else(
    results, monkeypatch
):
    def statuses():
        return [run["status"] for run in stored_runs(results)]

    def files():
        yield "ranking.csv", b"a table"
        raise ImportError("no plots today")

    monkeypatch.setattr(tracker, "_GRACE_SECONDS", 120)
    monkeypatch.setattr(tracker, "_NOTICE_SECONDS", 120)
    *parts, whole = sweep(results)
    store = locate_store(results, None)
    with pytest.raises(KeyboardInterrupt), Tracker(store, pytest.fail, one_core=True) as tracking:
        tracking.log(parts[0])
        assert statuses() == ["RUNNING", "FINISHED"]
        raise KeyboardInterrupt
    assert statuses() == ["KILLED", "FINISHED"]

    whole = replace(whole, tracked=replace(whole.tracked, files=files))
    link, [warning] = logged(results, [*parts, whole])
    assert statuses() == ["FINISHED"] * 4 and "no plots today" in warning
    copied = {file.name for file in artifacts(stored_runs(results)[0]).iterdir()}
    assert copied == {"ranking.csv", "variants.md"}
    assert link.command == f"drop7 ui results_dir={results}"


def test_open_runs_are_closed_when_sigterm_meets_the_end_of_the_input(tmp_path):
    opening = pickle.dumps((locate_store(tmp_path, None), False))
    said = subprocess.check_output([sys.executable, "-c", STOPPED_TWICE], input=opening)
    assert said.endswith(b"closed")


@pytest.mark.slow
def test_a_stopped_mlflow_holds_up_no_game_and_is_given_up(tmp_path, monkeypatch, capsys):
    for name, seconds in (("_NOTICE", 1), ("TIMEOUT", 2), ("_GRACE", 0)):
        monkeypatch.setattr(tracker, f"{name}_SECONDS", seconds)
    view, warnings = single(tmp_path), []
    with Tracker(locate_store(tmp_path, None), warnings.append, one_core=True) as tracking:
        tracking._start()
        tracking._process.send_signal(signal.SIGSTOP)
        for _ in range(200):  # more than a pipe holds
            tracking.log(view)
        assert warnings == []
        assert tracking.finish() is None
    assert capsys.readouterr().err.startswith("Waiting for MLflow")
    [warning] = warnings
    assert "nothing for 2 seconds" in warning and f"`drop7 sync results_dir={tmp_path}`" in warning
    assert tracking._process.returncode == -signal.SIGKILL


def test_the_death_of_mlflow_costs_one_warning(tmp_path):
    warnings = []
    with Tracker(locate_store(tmp_path, None), warnings.append) as tracking:
        tracking._process.kill()
        tracking.log(single(tmp_path))
        assert tracking.finish() is None
    [warning] = warnings
    assert "its process ended with status -9" in warning


@pytest.mark.slow
@pytest.mark.parametrize("listening", [False, True], ids=["refusing", "silent"])
def test_a_dead_server_costs_one_warning(tmp_path, listening):
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listening:
            dead.listen()
        address = f"127.0.0.1:{dead.getsockname()[1]}"
        link, [warning] = logged(tmp_path, sweep(tmp_path), f"http://me:secret@{address}")
    assert link is None and f"http://{address} failed: the server does not answer" in warning
    assert f"`drop7 sync results_dir={tmp_path} tracking.uri=http://{address}`" in warning


@pytest.mark.slow
def test_a_server_that_falls_silent_during_a_call_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    called, over = threading.Event(), threading.Event()

    class HealthyUntilCalled(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path != "/health" or called.is_set():
                called.set()
                over.wait()
            with suppress(OSError):
                self.send_response_only(200)
                self.end_headers()

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), HealthyUntilCalled) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            uri = f"http://127.0.0.1:{server.server_port}"
            link, [warning] = logged(tmp_path, sweep(tmp_path), uri)
        finally:
            over.set()
            server.shutdown()
    assert link is None and called.is_set() and "the server does not answer" in warning


@pytest.mark.slow
def test_ctrl_c_while_the_database_is_made_leaves_neither_it_nor_a_process(tmp_path, monkeypatch):
    monkeypatch.setattr(tracker, "_GRACE_SECONDS", 120)
    store = locate_store(tmp_path, None)
    with pytest.raises(KeyboardInterrupt), Tracker(store, pytest.fail) as tracking:
        wait_for((tmp_path / "mlflow.db.new").exists)
        raise KeyboardInterrupt
    assert tracking._process.returncode == -signal.SIGTERM  # at once, and not by force
    assert not (tmp_path / "mlflow.db").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sync result_dir=x", "did you mean results_dir"),
        ("sync results_dir=nowhere", "holds no runs/"),
        ("sync results_dir", "needs a value"),
        ("sync tracking.enabled=false", "must be true"),
        ("ui result_dir=x", "did you mean results_dir"),
        ("ui", "there is no"),
        ("ui --port 70000", "--port"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_made(command, tmp_path, words, message):
    refused = command(*words.split())
    assert refused.status == 2 and message in refused.err
    assert list(tmp_path.iterdir()) == []
