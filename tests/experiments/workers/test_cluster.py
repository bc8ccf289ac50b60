"""Against a real Dask scheduler and workers on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import drop7
from drop7 import SettingError
from experiments import run_experiment
from experiments.cli.observer import Terminal
from experiments.config import schema
from experiments.workers import pool
from policies import PythonSettings
from policies.learned.model import Model, load_model
from tests.experiments.processes import ROOT, games_of, is_running, started, stuck_run, wait_for

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
# Or Dask spends more on watching itself than on these tests.
QUIET = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "60s",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "60s",
}


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", 0, "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"].removeprefix("tcp://")
        self.words = ("backend=dask", f"backend.address={self.address}", "--json")

    def add_worker(self, code=ROOT):
        options = ("--nthreads", 1, "--no-nanny", "--local-directory", self.folder)
        return self._start("worker", self.address, *options, code=code)

    def wait_for_workers(self, count):
        with distributed.Client(self.address, set_as_default=False) as client:
            wait_for(lambda: len(client.nthreads()) == count)

    def _start(self, role, *words, code=ROOT):
        options = {"cwd": self.folder, "environment": {"PYTHONPATH": str(code), **QUIET}}
        command = ("-m", f"distributed.cli.dask_{role}", *words, *LOOPBACK)
        return self._stack.enter_context(started(*command, stderr=subprocess.DEVNULL, **options))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """With one worker, which tests must leave alive."""
    with ExitStack() as stack:
        cluster = Cluster(tmp_path_factory.mktemp("cluster"), stack)
        cluster.add_worker()
        cluster.wait_for_workers(1)
        yield cluster


def users_policy(source):
    Path("mine.py").write_text(source)
    return "candidate=python", "candidate.target=mine.py:pick"


def check_played_by_disc(finished, count):
    """Check a run's games against the engine's own, under the rule that these policies play by."""
    table, games, expected = games_of(finished), drop7.Games(drop7.Rules()), {}
    games.start(0x10000000 + np.arange(count))
    while len(games):
        shown = [games.positions[row] for row in range(len(games))]
        over = games.play([x.legal_columns[x.disc % len(x.legal_columns)] for x in shown])
        for seed, score, columns in zip(over.seed, over.score, over.columns, strict=True):
            expected[seed] = str(score), " ".join(columns)
    played = zip(table["score"], table["columns"], strict=True)
    assert list(played) == [expected[seed] for seed in sorted(expected)]


@pytest.mark.slow
def test_luck_is_measured_on_the_workers(cluster, run, monkeypatch):
    words = ("candidate=learned", "seeds.games=16", "rules.max_moves=40", "luck_adjust=true")
    (local,) = run(*words, "results_dir=b", "--json").summaries
    monkeypatch.setattr("experiments.playing.luck.luck_terms", None)  # only in this process
    (remote,) = run(*words, *cluster.words, "--json").summaries
    assert remote["paired"]["adjusted"] == local["paired"]["adjusted"]
    assert remote["paired"]["adjusted"]["luck"] != 0


@pytest.mark.slow
def test_a_users_files_and_model_travel_to_the_workers(cluster, run, monkeypatch):
    Path("helper.py").write_text("def choose(columns): return columns[-1]")
    words = users_policy(
        f"""
import os
from helper import choose

def pick(position):
    if os.getcwd() == {str(cluster.folder)!r}:
        assert __file__.startswith(os.getcwd())
        assert choose.__code__.co_filename.startswith(os.getcwd())
        open("played here", "w").close()
    return choose(position.legal_columns)
"""
    )
    shipped = load_model("value_v1").networks[0]
    Path("own.npz").write_bytes(Model([shipped._replace(top=-shipped.top)]).to_bytes())
    words += ("baseline=learned", "baseline.model=own.npz", "rules.level_bonus=7000")
    local = run(*words, "results_dir=b", "workers=1", "--json")

    def delete_the_originals(*_):
        for name in ("mine.py", "helper.py", "own.npz"):
            Path(name).unlink(missing_ok=True)

    monkeypatch.setattr(Terminal, "progress", delete_the_originals)
    assert games_of(run(*words, *cluster.words)) == games_of(local)
    assert (cluster.folder / "played here").exists()
    wait_for(lambda: not list(cluster.folder.rglob("*.py")))


@pytest.mark.slow
def test_an_export_is_the_same_on_a_cluster(cluster, command):
    words = "export", "candidate=learned", "seeds.games=2", "reuse=false", "--out"
    assert command(*words, "here.csv").status == 0
    assert "value_0" in command(*words, "there.csv", *cluster.words).summaries[0]["columns"]
    assert Path("here.csv").read_bytes() == Path("there.csv").read_bytes()


@pytest.mark.slow
def test_a_worker_killed_in_mid_run_changes_no_game(cluster, run, tmp_path):
    doomed = cluster.add_worker()
    cluster.wait_for_workers(2)
    words = users_policy(
        f"""
import os, pathlib, time

killed, moves = pathlib.Path({str(tmp_path)!r}, "killed"), 0

def pick(position):
    global moves
    moves += 1
    if os.getppid() == {doomed.pid} and moves == 100:
        killed.write_text(str(os.getpid()))
        os.kill({doomed.pid}, 9)
        time.sleep(600)
    if os.getppid() != {doomed.pid} and not killed.exists():
        time.sleep(0.2)  # leaves games for the other
    return position.legal_columns[position.disc % len(position.legal_columns)]
"""
    )
    check_played_by_disc(run(*words, "seeds.games=40", "baseline=none", *cluster.words), 40)
    assert doomed.wait() == -signal.SIGKILL
    assert not is_running((tmp_path / "killed").read_text())


def dawdling_policy(folder):
    """On a worker it notes that worker's process id, and is slow until the file `go` exists."""
    source = f"""
import os, pathlib, time

folder = pathlib.Path({str(folder)!r})

def pick(position):
    if os.getppid() != {os.getpid()}:
        (folder / f"played on {{os.getppid()}}").touch()
        time.sleep(0 if (folder / "go").exists() else 0.2)
    return position.legal_columns[position.disc % len(position.legal_columns)]
"""
    return *users_policy(source), "seeds.games=100", "baseline=none"


def run_beside(event, run, *words):
    """Run while `event` happens on another thread, and check the games."""
    go = Path("go").absolute()
    with ThreadPoolExecutor(1) as other:
        happening = other.submit(event)
        happening.add_done_callback(lambda _: go.touch())
        finished = run(*dawdling_policy(go.parent), *words)
        happening.result()
    check_played_by_disc(finished, 100)


@pytest.mark.slow
def test_a_worker_that_retires_in_mid_run_changes_no_game(cluster, run, tmp_path):
    leaving = cluster.add_worker()

    def retire():
        wait_for((tmp_path / f"played on {leaving.pid}").exists)
        with distributed.Client(cluster.address, set_as_default=False) as client:
            [address] = [each for each, pid in client.run(os.getpid).items() if pid == leaving.pid]
            assert address in client.retire_workers([address], callback_timeout=60)
        leaving.wait(60)

    run_beside(retire, run, *cluster.words)


@pytest.mark.slow
def test_a_frozen_worker_is_named(cluster, run, tmp_path, monkeypatch):
    frozen, warnings = cluster.add_worker(), []
    monkeypatch.setattr(Terminal, "warn", lambda _, message: warnings.append(message))

    def freeze_until_named():
        wait_for((tmp_path / f"played on {frozen.pid}").exists)
        with distributed.Client(cluster.address, set_as_default=False) as client:
            [address] = [each for each, pid in client.run(os.getpid).items() if pid == frozen.pid]
        frozen.send_signal(signal.SIGSTOP)
        monkeypatch.setattr(pool, "SILENT_SECONDS", 8)
        try:
            wait_for(lambda: f"played the candidate on the Dask worker {address}" in str(warnings))
        finally:
            frozen.kill()

    run_beside(freeze_until_named, run, *cluster.words)


@pytest.mark.slow
def test_an_adaptive_cluster_grows_from_nothing(run, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=0, local_directory=tmp_path, **options) as adaptive:
        adaptive.adapt(minimum=0, maximum=2)
        words = "backend=dask", f"backend.address={adaptive.scheduler_address}", "--json"
        run_beside(lambda: wait_for(lambda: len(list(tmp_path.glob("played*"))) >= 2), run, *words)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "return 1 // (position.countdown - 3) * 0",
            "at seed 0x10000000, move 3, in this position",
        ),
        ("return 0", "at seed 0x10000000, move "),
        ("os.abort()", "a worker process died"),
    ],
)
def test_a_faulty_policy_stops_the_run_and_spares_the_worker(cluster, run, body, message):
    done = run(*users_policy(f"import os\ndef pick(position): {body}"), *cluster.words)
    assert (done.status, done.out) == (1, "")
    assert "on the Dask worker tcp://127.0.0.1" in done.err
    assert message in done.err
    cluster.wait_for_workers(1)


@pytest.mark.slow
def test_a_killed_command_leaves_nothing_running_on_the_workers(cluster, tmp_path):
    with stuck_run(tmp_path, 1, *cluster.words) as (process, others):
        assert all(map(is_running, others))
        process.kill()
    wait_for(lambda: not any(map(is_running, others)))


@pytest.mark.slow
def test_workers_that_join_late_play_unless_their_code_differs(run, tmp_path):
    edited = tmp_path / "edited"
    for package in ("drop7", "policies", "experiments", "conf"):
        shutil.copytree(ROOT / package, edited / package)
    with (edited / "policies/baselines/settings.py").open("a") as file:
        file.write("# edited\n")
    refusal = "is refused: its code differs in policies/baselines/settings.py"
    with ExitStack() as stack:
        cluster = Cluster(tmp_path, stack)
        empty = run(*cluster.words, "backend.timeout=3")
        assert (empty.status, "had no worker to play on for 3 s" in empty.err) == (1, True)

        words = users_policy(
            "import pathlib, time\n"
            "def pick(position):\n"
            "    pathlib.Path('begun').touch()\n"
            "    time.sleep(0 if pathlib.Path('go').exists() else 0.5)\n"
            "    return position.legal_columns[0]\n"
        )
        words = ("run", *words, "baseline=none", "tracking.enabled=false", "backend.timeout=600")
        log = stack.enter_context((tmp_path / "log").open("w"))
        command = stack.enter_context(
            started("-m", "experiments", *words, *cluster.words, stderr=log)
        )
        good = cluster.add_worker()
        wait_for((tmp_path / "begun").exists)
        cluster.add_worker(edited)
        wait_for(lambda: refusal in (tmp_path / "log").read_text())
        (tmp_path / "go").touch()
        assert command.wait(180) == 0

        good.kill()
        cluster.wait_for_workers(1)
        refused = run(*cluster.words)
        assert (refused.status, f"{cluster.address} {refusal}" in refused.err) == (1, True)


@pytest.mark.slow
def test_a_scheduler_that_is_not_there_is_named(run):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        done = run("backend=dask", f"backend.address={address}", "backend.timeout=1")
    assert (done.status, f"no Dask scheduler answers at {address}" in done.err) == (1, True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("backend=dsk", "did you mean dask?"),
        ("backend=dask", "backend.address: must be the Dask scheduler's HOST:PORT"),
        ("backend=dask backend.address=127.0.0.1", "HOST:PORT, not '127.0.0.1'"),
        ("backend=dask backend.address=127.0.0.1:70000", "HOST:PORT"),
        ("backend.address=127.0.0.1:1", "add backend=dask"),
        ("backend.timeout=0", "backend.timeout: must be"),
        ("backend=dask backend.address=127.0.0.1:1", "drop7[dask]"),
    ],
)
def test_a_bad_backend_is_refused_before_anything_is_done(run, monkeypatch, words, message):
    monkeypatch.setattr(schema, "find_spec", lambda _: None)
    done = run(*words.split())
    assert (done.status, message in done.err) == (2, True)
    assert not list(Path().iterdir())


def test_a_function_that_exists_only_in_memory_is_not_sent_to_a_cluster():
    with pytest.raises(SettingError, match="candidate: an object cannot be sent"):
        run_experiment(
            "backend=dask", "backend.address=127.0.0.1:1", candidate=PythonSettings(target=min)
        )


@pytest.mark.slow
def test_the_loss_of_the_scheduler_ends_the_run(cluster, tmp_path):
    """Last, since it ends the module's cluster."""
    with stuck_run(tmp_path, 1, *cluster.words, "backend.timeout=20") as (process, _):
        cluster.scheduler.kill()
        assert process.wait(180) == 1
        assert "has stopped answering" in process.stderr.read()
