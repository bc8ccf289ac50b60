"""Which run a view goes to, and who may close it. MLflow is loaded once, in this process."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import psutil
import pytest

from experiments.tracking import database
from experiments.tracking.entry import NOTE_TAG, entries_of
from experiments.tracking.store import Store, locate_store
from tests.experiments.mlflow_tables import artifacts, stored_runs
from tests.experiments.tracking.made_up import NOON, single, sweep, training

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The ``noload`` loader")]
LATER = NOON + timedelta(hours=1)


class Command:
    """A `Tracker` without its process. A `shared` database is taken for PostgreSQL's."""

    def __init__(self, results, *, syncing=False, shared=None):
        from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

        from experiments.tracking.recorder import Recorder

        _artifact_repos_cache.clear()  # a process of its own would start without it
        file = (shared or results) / "mlflow.db"
        store = Store(results, f"sqlite:///{file}", results, None if shared else file)
        self.recorder = Recorder(store, syncing)
        self.client = self.recorder._client

    def log(self, *views, experiment="drop7"):
        entries = (entry for view in views for entry in entries_of(view, experiment))
        return [self.recorder.log(entry)[0] for entry in entries]

    def die(self):
        """As a kill does, this frees the locks and tells MLflow nothing."""
        for lock in self.recorder._held.values():
            lock.close()


def synced(results, *views, shared=None, **options):
    return Command(results, syncing=True, shared=shared).log(*views, **options)


def statuses(results, experiment="drop7"):
    return {run["name"]: run["status"] for run in stored_runs(results, experiment)}


def dump(results):
    with closing(sqlite3.connect(results / "mlflow.db")) as tables:
        return list(tables.iterdump())


def test_two_syncs_at_once_log_everything_once_and_a_third_changes_nothing(results):
    views = sweep(results)[-1], training(1)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: synced(results, *views), range(2)))
    parent, *children, trained = stored_runs(results)
    assert [child["tags"]["mlflow.parentRunId"] for child in children] == [parent["id"]] * 3
    assert [run["status"] for run in (parent, *children, trained)] == ["FINISHED"] * 4 + ["KILLED"]
    assert children[0]["params"] == {"candidate.tapes": "49", "candidate.horizon": "4"}
    assert (artifacts(children[0]) / "games.csv").read_text() == "seed,score\n"
    before = dump(results)
    assert synced(results, *views) == ["up to date"] * 5
    assert dump(results) == before


def test_sync_finds_what_a_job_logged_in_any_experiment_and_keeps_edits(results):
    job, views = Command(results), sweep(results)
    job.log(*views, experiment="theirs")
    job.client.set_tag(stored_runs(results, "theirs")[1]["id"], NOTE_TAG, "my own words")
    assert synced(results, views[-1], training(3)) == ["up to date"] * 4 + ["logged"]
    assert stored_runs(results, "theirs")[1]["tags"][NOTE_TAG] == "my own words"
    assert list(statuses(results)) == ["td"]


def test_a_failed_variant_is_a_failed_row_until_it_is_mended(results):
    Command(results).log(*sweep(results, [7], failed={"tapes=49": "it broke"}, status="failed"))
    assert statuses(results) == {"tapes": "FAILED", "tapes=7": "FINISHED", "tapes=49": "FAILED"}
    parent, _, row = stored_runs(results)
    assert row["tags"]["mlflow.parentRunId"] == parent["id"]
    assert (row["tags"]["verdict"], row["tags"]["drop7.error"]) == ("FAILED", "it broke")
    Command(results).log(*sweep(results, [7, 49]))
    assert [run["status"] for run in stored_runs(results)] == ["FINISHED"] * 3


def test_a_curve_gets_each_point_once(results):
    Command(results).log(training(1), training(2))
    (job := Command(results)).log(training(2), training(3))
    [run] = stored_runs(results)
    points = job.client.get_metric_history(run["id"], "score")
    assert [(point.step, point.value) for point in points] == [(1, 10), (2, 20), (3, 30)]
    assert (run["status"], run["latest_metrics"]["answer/score"]) == ("FINISHED", 30)


@pytest.mark.parametrize("left_behind", [(), ("mlartifacts",)], ids=["whole", "without copies"])
def test_a_copied_folder_gets_its_own_files_and_leaves_the_original_alone(results, left_behind):
    synced(results, single(results))
    original = {file: file.stat().st_mtime_ns for file in results.rglob("*")}
    copy = results.with_name("a copy é")
    shutil.copytree(results, copy, ignore=shutil.ignore_patterns(*left_behind))
    assert database.needs_repair(locate_store(copy, None))
    synced(copy, single(copy))
    [run] = stored_runs(copy)
    assert artifacts(run).is_relative_to(copy) and (artifacts(run) / "games.csv").is_file()
    assert {file: file.stat().st_mtime_ns for file in results.rglob("*")} == original
    assert not database.needs_repair(locate_store(copy, None))


def test_a_result_that_has_changed_is_refreshed_in_place(results):
    synced(results, single(results))
    changed = single(results, params={"candidate.tapes": 8}, metrics={"paired/lower": 5})
    (changed.folder / "inner").mkdir()
    (changed.folder / "checkpoint.npz").touch()
    for text in ("first", "other"):  # of one length
        (changed.folder / "inner/page.html").write_text(text)
        assert synced(results, changed, changed) == ["refreshed", "up to date"]
    [run] = stored_runs(results)
    assert (run["tags"]["now.candidate.tapes"], run["latest_metrics"]["paired/lower"]) == ("8", 5)
    assert (artifacts(run) / "inner/page.html").read_text() == "other"
    assert not (artifacts(run) / "checkpoint.npz").exists()


def test_what_was_deleted_stays_deleted_until_a_job_logs_it_again(results):
    job, views = Command(results), (sweep(results, [7])[-1], training(3))
    job.log(views[0], experiment="swept")
    job.log(views[1])
    job.client.delete_run(stored_runs(results)[0]["id"])
    job.client.delete_experiment(job.client.get_experiment_by_name("swept").experiment_id)
    before = dump(results)
    assert synced(results, *views) == ["deleted in MLflow and left so"] * 3
    assert dump(results) == before
    Command(results).log(*views, experiment="swept")
    assert list(statuses(results, "swept (2)")) == ["tapes", "tapes=7", "td"]


def test_open_runs_are_closed_once_their_commands_are_dead_and_not_before(results):
    playing, again, learning = (Command(results) for _ in range(3))
    part, whole = sweep(results, [7], status="running")
    playing.log(part)
    again.log(part)
    learning.log(training(1))
    again.client.create_run("1", run_name="a user's")
    again.recorder.close()
    synced(results, whole, training(1))
    names = "tapes", "td", "a user's"
    assert [statuses(results)[name] for name in names] == ["RUNNING"] * 3
    playing.die()
    Command(results)
    assert [statuses(results)[name] for name in names] == ["KILLED", "RUNNING", "RUNNING"]
    learning.recorder.close()
    assert [statuses(results)[name] for name in names] == ["KILLED", "KILLED", "RUNNING"]


def test_in_a_shared_store_a_results_dir_closes_only_its_own_runs(results, tmp_path):
    mine, theirs = (Command(tmp_path / name, shared=results) for name in ("mine", "theirs"))
    mine.log(training(1))
    theirs.log(training(1))
    mine.die()
    Command(tmp_path / "mine", shared=results)
    assert [run["status"] for run in stored_runs(results)] == ["KILLED", "RUNNING"]
    theirs.die()
    Command((tmp_path / "theirs").rename(tmp_path / "moved"), shared=results)
    assert [run["status"] for run in stored_runs(results)] == ["KILLED", "KILLED"]


@pytest.mark.parametrize("is_copy", [False, True], ids=["another folder", "a copy"])
def test_a_folder_finds_its_runs_after_a_move_and_no_other_takes_them(results, tmp_path, is_copy):
    def log(folder, started):
        views = sweep(folder, [7], started)[-1], training(3, cpu_seconds=started.hour)
        return synced(folder, *views, shared=results)

    mine, other = tmp_path / "mine", tmp_path / "other"
    assert log(mine, NOON) == ["logged"] * 3
    first = stored_runs(results)
    if is_copy:
        shutil.copytree(mine, other)
    assert log(other, LATER) == ["logged"] * 3
    assert stored_runs(results)[:3] == first
    assert artifacts(stored_runs(results)[4]).is_relative_to(other / "mlartifacts")

    moved = mine.rename(tmp_path / "moved")
    assert "logged" not in log(moved, NOON) + log(other, LATER)
    assert artifacts(stored_runs(results)[1]).is_relative_to(moved / "mlartifacts")
    shutil.rmtree(other)  # a new folder in its place is another
    assert log(other, LATER + timedelta(hours=1)) == ["logged"] * 3


def test_long_text_is_cut_to_what_any_database_takes(results, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRUNCATE_LONG_VALUES", "false")
    params = {"k" * 300 + "a": "v" * 7000, "k" * 300 + "b": 1}
    view = single(results, notes="é " * 5000, user_tags={"mine": "t\0" * 5000}, params=params)
    view = replace(view, name="n" * 260)
    assert synced(results, view, view, experiment="e" * 600) == ["logged", "up to date"]
    [run] = stored_runs(results, "e" * 237 + "...")
    assert run["name"] == run["tags"]["mlflow.runName"] == "n" * 247 + "..."
    assert len(run["tags"][NOTE_TAG]) == len(run["tags"]["mine"]) == 8000
    assert "drop7 reproduce" in run["tags"][NOTE_TAG] and "\0" not in run["tags"]["mine"]
    assert [len(key) for key in run["params"]] == [250, 250]


def test_a_new_database_is_closed_before_it_is_renamed(empty_database):
    """Windows cannot rename an open file."""
    folder = str(empty_database.parent)
    assert not [file for file in psutil.Process().open_files() if folder in file.path]
