"""Writes that the system really refuses, under a limit on the size of files."""

import csv
import errno
import fcntl
import os
import resource
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from experiments.storage.game_store import GameStore
from policies.learned.model import load_model

pytestmark = pytest.mark.slow


@pytest.fixture
def room_for(monkeypatch):
    # Python 3.11 would leave cut-off .pyc files behind.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    @contextmanager
    def limited(size):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return limited


def outcome(finished):
    [summary] = finished.summaries
    with Path(summary["run_dir"], "games.csv").open() as file:
        games = [row | {"seconds": None} for row in csv.DictReader(file)]
    return games, [summary[key] for key in ("verdict", "preregistered", "attempt")]


@pytest.mark.parametrize(
    ("place", "size"), [("games.db", 16_384), ("ledger.jsonl", 100), ("runs", 1000)]
)
def test_a_run_stops_clearly_and_then_ends_with_the_same_games(run, room_for, place, size):
    words = ("gate=better", "--json")
    unbroken = outcome(run(*words, "results_dir=roomy"))
    results = Path("results")
    results.mkdir()
    GameStore(results)
    if place == "runs":  # games and ledger need no more room
        run(*words)
    before = list(results.glob("runs/*"))
    with room_for(size):
        stopped = run(*words)
    assert (stopped.status, stopped.out) == (1, "")
    assert "`ulimit -f`" in stopped.err.splitlines()[-1]
    assert list(results.glob("runs/*")) == before and not list(results.glob(".drafts/*/"))
    assert place != "ledger.jsonl" or (results / place).stat().st_size == size
    assert outcome(run(*words)) == unbroken


def test_a_store_without_room_stops_a_whole_sweep(run, room_for):
    run("results_dir=roomy")
    with room_for(16_384):
        stopped = run("-m", "seeds.start=16,32,48")
    assert stopped.status == 1 and stopped.err.count("games.db") == 1


def test_a_training_stops_clearly_and_then_ends_with_the_same_weights(command, room_for):
    words = ("train", "width=64", "laps=1", "trial_games=8", "rules.max_moves=30")
    words += ("method.samples=2000", "method.games=16", "method.shards=1", "method.batch=256")
    words += ("tracking.enabled=false",)
    assert command(*words, "results_dir=roomy").status == 0
    with room_for(1_000_000):
        stopped = command(*words)
    assert stopped.status == 1 and "a file's size was reached for" in stopped.err
    [folder] = Path("results").glob("models/td-*")
    assert [file.name for file in folder.iterdir()] == ["config.yaml"]
    (folder / ".other.draft").write_text("left by a kill")
    assert command(*words).status == 0 and not list(folder.glob(".*"))
    assert len({load_model(str(file)).hash for file in Path().glob("*/models/*/model.npz")}) == 1


def test_no_room_for_mlflow_keeps_the_run_and_leaves_no_half_database(run, room_for):
    run("results_dir=roomy")
    with room_for(100_000):
        stopped = run("tracking.enabled=true", "--json")
    assert stopped.status == 1 and "is full. No result is lost" in stopped.err
    assert "`drop7 sync " in stopped.err and len(outcome(stopped)[0]) == 16
    assert not list(Path("results").glob("mlflow.db*"))


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS])
@pytest.mark.parametrize("kind", ["flock", "lockf"])
@pytest.mark.parametrize("name", ["run", "audit", "tune"])
def test_a_file_system_without_locks_is_refused_at_once(command, monkeypatch, name, kind, number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, kind, refuse)
    refused = command(name, *["candidate.horizon=1,2"] * (name == "tune"), "tracking.enabled=false")
    assert refused.status == 2 and "a file system without locks" in refused.err
