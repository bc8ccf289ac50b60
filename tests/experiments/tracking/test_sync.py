"""`drop7 sync`, and who may close a run. MLflow is loaded once, here, for all but one test."""

import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

import psutil
import pytest
import yaml

from experiments import cli
from experiments.tracking import database, database_schema, kinds
from experiments.tracking.store import Store, locate_store, mlflow_environment
from experiments.tracking.sync import sync
from experiments.tracking.view import Change, View
from policies.learned.model import Model, load_model
from tests.experiments.mlflow_tables import stored_runs
from tests.formats import SAMPLES

QUICK = ("candidate=random", "baseline=centre", "seeds.games=4", "tracking.enabled=false")
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The ``noload`` loader")]


class Direct:
    """A `Connection` without its process. `as_server` hides that the store is a file."""

    def __init__(self, results, *, syncing=True, as_server=None):
        from mlflow.tracking._tracking_service.utils import _artifact_repos_cache

        from experiments.tracking.mlflow_runs import open_runs
        from experiments.tracking.recorder import Recorder

        _artifact_repos_cache.clear()  # a process of its own would start without it
        file = (as_server or results) / "mlflow.db"
        store = Store(f"sqlite:///{file}", results, None if as_server else file)
        self.runs = open_runs(store, results)
        self._recorder = Recorder(self.runs, syncing)

    def ask(self, method, *arguments):
        return self._recorder.call(method, list(arguments))

    queue = ask

    def wait(self):
        pass

    def die(self):
        """As a kill does, this frees the locks and tells MLflow nothing."""
        for lock in self.runs._held.values():
            lock.close()


def synced(results, experiment=None, warn=pytest.fail):
    return sorted(change for _, change in sync(results, Direct(results), experiment, warn))


def playing_sweep(results, **where):
    command = Direct(results, syncing=False, **where)
    command.ask("use_experiment", "drop7")
    command.ask("begin_sweep", "an-id", "live")
    return command


def status(results, name="live", experiment="drop7"):
    [run] = [run for run in stored_runs(results, experiment) if run["name"] == name]
    return run["status"]


def artifacts(run):
    return Path(unquote(urlsplit(run["files"]).path))


def dump(results):
    with closing(sqlite3.connect(results / "mlflow.db")) as tables:
        return list(tables.iterdump())


def edit_summaries(folders, change):
    for file in (folder / "summary.json" for folder in folders):
        summary = json.loads(file.read_text())
        change(summary)
        file.write_text(json.dumps(summary))


@pytest.fixture(scope="module")
def unlogged(tmp_path_factory):
    """A run, a sweep of two in an experiment of its own, half a training, and an empty store."""
    results = tmp_path_factory.mktemp("unlogged")
    for words in (["name=single"], ["-m", "seeds.start=16,32", "tracking.experiment=swept"]):
        assert cli.main(["run", *QUICK, *words, f"results_dir={results}"]) == 0
    shutil.copytree(SAMPLES / "1/models", results / "models")
    with pytest.MonkeyPatch.context() as patch, chdir(results):
        for name, value in mlflow_environment().items():
            patch.setenv(name, value)
        database_schema.make_current(locate_store(results, None))
        yield results


@pytest.fixture
def results(unlogged, tmp_path):
    return shutil.copytree(unlogged, tmp_path / "results")


def test_two_syncs_at_once_log_everything_once_where_it_belongs(results, command):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(synced, [results] * 2)
    assert (first + second).count(Change.LOGGED) == 4

    [single], [training] = stored_runs(results), stored_runs(results, "drop7 training")
    parent, *children = stored_runs(results, "swept")
    assert [child["tags"]["mlflow.parentRunId"] for child in children] == [parent["id"]] * 2
    assert [child["latest_metrics"]["setting/seeds.start"] for child in children] == [16, 32]
    assert {run["status"] for run in (single, parent, *children)} == {"FINISHED"}
    assert (artifacts(single) / "report.html").is_file()
    assert (training["status"], training["latest_metrics"]["lap"]) == ("KILLED", 1)

    before = dump(results)
    assert command("sync") == (0, f"{results / 'mlflow.db'}: 4 up to date\n", "")
    assert dump(results) == before


def test_what_a_command_logged_is_not_logged_again_in_any_experiment(results):
    first = min(results.glob("runs/sweep-*"))
    command = Direct(results, syncing=False)
    command.ask("use_experiment", "theirs")
    command.ask("begin_sweep", first.name.partition("-1-")[0], "sweep")
    command.ask("log_folder", str(first))
    assert synced(results, "other") == [Change.LOGGED] * 3 + [Change.UNCHANGED]
    statuses = [run["status"] for run in stored_runs(results, "theirs")]
    assert statuses == ["RUNNING", "FINISHED", "FINISHED"]
    assert {run["name"] for run in stored_runs(results, "other")} == {"single", "td"}


def test_the_environment_names_the_experiment_of_runs_that_were_given_none(results, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "team")
    synced(results)
    assert {run["name"] for run in stored_runs(results, "team")} == {"single", "td"}
    assert len(stored_runs(results, "swept")) == 3


def test_a_sweep_is_finished_only_once_all_its_variants_are_there(results, tmp_path):
    variants = sorted(results.glob("runs/sweep-*"))
    edit_summaries(variants, lambda summary: summary["sweep"].update(variants=2))
    variants[1].rename(tmp_path / "aside")
    synced(results)
    assert status(results, "sweep", "swept") == "KILLED"
    (tmp_path / "aside").rename(variants[1])
    synced(results)
    assert status(results, "sweep", "swept") == "FINISHED"


@pytest.mark.parametrize("left_behind", [(), ("mlartifacts",)], ids=["whole", "without copies"])
def test_a_copied_folder_gets_its_own_files_and_leaves_the_original_alone(results, left_behind):
    synced(results)
    original = {file: file.stat().st_mtime_ns for file in results.rglob("*")}
    copy = results.with_name("a copy é")
    shutil.copytree(results, copy, ignore=shutil.ignore_patterns(*left_behind))
    assert database.may_need_repair(Store("", copy, copy / "mlflow.db"))
    assert Change.LOGGED not in synced(copy)
    [run], [folder] = stored_runs(copy), copy.glob("runs/*-single-*")
    assert artifacts(run).is_relative_to(copy)
    assert (artifacts(run) / "games.csv").read_bytes() == (folder / "games.csv").read_bytes()
    assert str(folder) in run["tags"]["mlflow.note.content"]
    assert {file: file.stat().st_mtime_ns for file in results.rglob("*")} == original
    assert not database.may_need_repair(Store("", copy, copy / "mlflow.db"))


def test_a_run_whose_files_have_changed_is_refreshed_in_place(results):
    synced(results)
    [before], [folder] = stored_runs(results), results.glob("runs/*-single-*")
    edit_summaries([folder], lambda summary: summary["paired"].update(score_diff=5, new=7))
    config = folder / "config.yaml"
    config.write_text(config.read_text().replace("luck_adjust: false", "luck_adjust: true"))
    (folder / "inner").mkdir()
    for text in ("first", "other"):  # of one length
        (folder / "inner/page.html").write_text(text)
        assert synced(results) == [Change.REFRESHED] + [Change.UNCHANGED] * 3
    assert synced(results) == [Change.UNCHANGED] * 4
    [run] = stored_runs(results)
    assert run["id"] == before["id"] and run["tags"]["now.luck_adjust"] == "true"
    assert [run["latest_metrics"][f"paired/{key}"] for key in ("score_diff", "new")] == [5, 7]
    assert (artifacts(run) / "inner/page.html").read_text() == "other"


def test_what_was_deleted_in_mlflow_stays_deleted(results):
    synced(results)
    client = Direct(results).runs.client
    client.delete_run(stored_runs(results)[0]["id"])
    client.delete_experiment(client.get_experiment_by_name("swept").experiment_id)
    before = dump(results)
    assert synced(results) == [Change.DELETED] * 3 + [Change.UNCHANGED]
    assert dump(results) == before


def test_a_folder_that_cannot_be_read_is_named_and_stops_no_other(results):
    edit_summaries(results.glob("runs/*-single-*"), lambda summary: summary.update(format=99))
    [config] = results.glob("models/*/config.yaml")
    config.write_text(config.read_text().replace("format: 1", "format: 98"))
    warnings = []
    assert synced(results, warn=warnings.append) == [Change.LOGGED] * 2 + [Change.FAILED] * 2
    assert "has format 98" in warnings[0] and "has format 99" in warnings[1]


def test_open_runs_are_closed_once_their_commands_are_dead_and_not_before(results):
    sweep, again = playing_sweep(results), playing_sweep(results)
    training = Direct(results, syncing=False)
    training.ask("use_experiment", "drop7")
    training.ask("log_folder", str(*results.glob("models/td-*")))
    client = training.runs.client
    client.create_run(client.get_experiment_by_name("drop7").experiment_id, run_name="a user's")
    again.ask("abandon")
    synced(results)
    assert [status(results, name) for name in ("live", "td")] == ["RUNNING", "RUNNING"]
    sweep.die()
    Direct(results)
    assert [status(results, name) for name in ("live", "td")] == ["KILLED", "RUNNING"]
    training.die()
    Direct(results)
    assert [status(results, name) for name in ("td", "a user's")] == ["KILLED", "RUNNING"]


def test_on_a_server_a_results_dir_answers_only_for_its_own_commands(results, tmp_path):
    mine, theirs = tmp_path / "mine", tmp_path / "theirs"
    commands = [playing_sweep(folder, as_server=results) for folder in (mine, theirs)]
    commands[0].ask("abandon")
    Direct(mine, as_server=results)
    assert [run["status"] for run in stored_runs(results)] == ["KILLED", "RUNNING"]
    commands[1].die()
    Direct(theirs.rename(tmp_path / "moved"), as_server=results)
    assert [run["status"] for run in stored_runs(results)] == ["KILLED", "KILLED"]


def synced_to(server, results):
    mlflow = Direct(results, as_server=server)
    return sorted(change for _, change in sync(results, mlflow, None, pytest.fail))


@pytest.fixture
def server(results, tmp_path):
    """An empty store, whose experiments keep their files beside it."""
    (tmp_path / "server").mkdir()
    shutil.copy(results / "mlflow.db", tmp_path / "server")
    shutil.rmtree(*results.glob("runs/*-single-*"))
    with chdir(tmp_path / "server"):
        yield tmp_path / "server"


def played_again(results, name):
    """Another folder with the same sweep and training, which differ only in their timing."""
    other = shutil.copytree(results, results.with_name(name))
    edit_summaries(other.glob("runs/*"), lambda summary: summary.update(wall_seconds=99))
    [laps] = other.glob("models/*/laps.json")
    slower = [lap | {"cpu_seconds": 99} for lap in json.loads(laps.read_text())]
    laps.write_text(json.dumps(slower))
    model = load_model(str(file := laps.with_name("model.npz")))
    file.write_bytes(Model(model.networks, model.recipe | {"laps": slower}).to_bytes())
    return other


@pytest.mark.parametrize("marked", [True, False], ids=["today's", "logged by release 0.1.0"])
def test_a_folder_finds_its_runs_after_a_move_and_no_other_takes_them(results, server, marked):
    assert synced_to(server, results) == [Change.LOGGED] * 3
    if not marked:
        (results / "mlflow.id").unlink()
        with closing(sqlite3.connect(server / "mlflow.db")) as tables, tables:
            tables.execute("DELETE FROM tags WHERE key IN ('drop7.owner', 'drop7.table')")
    first = stored_runs(server, "swept") + stored_runs(server, "drop7 training")
    other = played_again(results, "other")
    assert synced_to(server, other) == [Change.LOGGED] * 3
    assert stored_runs(server, "swept")[:3] + stored_runs(server, "drop7 training")[:1] == first

    moved = results.rename(results.with_name("moved"))
    for folder in (moved, other):
        assert Change.LOGGED not in synced_to(server, folder)
    assert (len(stored_runs(server, "swept")), len(stored_runs(server, "drop7 training"))) == (6, 2)


def test_a_new_folder_in_the_place_of_an_old_one_has_its_own_runs(results, server):
    other = played_again(results, "other")
    synced_to(server, results)
    shutil.rmtree(results)
    assert synced_to(server, other.rename(results)) == [Change.LOGGED] * 3


def test_a_variant_that_is_played_again_refreshes_its_run(results):
    synced(results)
    edit_summaries(results.glob("runs/sweep-*"), lambda summary: summary.update(wall_seconds=99))
    assert Change.LOGGED not in synced(results)
    assert len(stored_runs(results, "swept")) == 3


def test_long_text_is_cut_to_what_any_database_takes(results, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRUNCATE_LONG_VALUES", "false")
    [config] = results.glob("runs/*-single-*/config.yaml")
    long = {"name": "n" * 260, "notes": "é\0 " * 3000, "tags": {"mine": "t" * 9000}}
    long |= {"kwargs": {"k" * 300 + "a": "v" * 7000, "k" * 300 + "b": 1}}
    config.write_text(yaml.safe_dump(yaml.safe_load(config.read_text()) | long))
    assert synced(results, "e" * 600) == [Change.LOGGED] * 4
    assert synced(results) == [Change.UNCHANGED] * 4
    [run] = [run for run in stored_runs(results, "e" * 237 + "...") if "mine" in run["tags"]]
    assert run["name"] == run["tags"]["mlflow.runName"] == "n" * 247 + "..."
    note = run["tags"]["mlflow.note.content"]
    assert len(note) == len(run["tags"]["mine"]) == 8000
    assert "drop7 reproduce" in note and "\0" not in note
    assert [len(key) for key in run["params"] if key.startswith("kwargs")] == [250, 250]


def test_in_a_shared_database_each_folder_keeps_its_own_artifacts(results, server):
    """With a query, a SQLite URI takes the path of PostgreSQL's."""
    from experiments.tracking.mlflow_runs import open_runs
    from experiments.tracking.recorder import Recorder

    folders = [results, played_again(results, "other")]
    for folder in folders:
        store = locate_store(folder, f"sqlite:///{server}/mlflow.db?timeout=9")
        recorder = Recorder(open_runs(store, folder), syncing=True)
        recorder.use_experiment("drop7")
        recorder.log_folder(str(*folder.glob("models/td-*")))
    for folder, run in zip(folders, stored_runs(server), strict=True):
        assert artifacts(run).is_relative_to(folder / "mlartifacts")
    assert [file.name for file in server.iterdir()] == ["mlflow.db"]


def test_a_new_kind_of_folder_needs_only_a_view(tmp_path, unlogged, monkeypatch):
    def study_view(folder):
        trials = [
            View(folder, f"trial {n}", ("trial", f"{folder.name}-{n}"), {}, {}, {"gain": n})
            for n in (1, 2)
        ]
        params, files = kinds.as_params({"tune": {"budget": 5}}), kinds.files_in(folder)
        return View(folder, "study", ("run", folder.name), {}, params, files=files, children=trials)

    monkeypatch.setitem(kinds.KINDS, "studies", kinds.Kind(study_view, "config"))
    shutil.copy(unlogged / "mlflow.db", tmp_path)
    (tmp_path / "studies/one").mkdir(parents=True)
    (tmp_path / "studies/one/page.html").write_text("a page")
    assert [synced(tmp_path), synced(tmp_path)] == [[Change.LOGGED], [Change.UNCHANGED]]
    study, *trials = stored_runs(tmp_path)
    assert study["params"] == {"tune.budget": "5"}
    assert (artifacts(study) / "page.html").read_text() == "a page"
    assert [trial["latest_metrics"] for trial in trials] == [{"gain": 1}, {"gain": 2}]
    assert {trial["tags"]["mlflow.parentRunId"] for trial in trials} == {study["id"]}


def test_a_new_database_is_closed_before_it_is_renamed(unlogged):
    """Windows cannot rename an open file. This one was made by the module's fixture."""
    assert not [file for file in psutil.Process().open_files() if str(unlogged) in file.path]


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("result_dir=x", "did you mean results_dir"),
        ("results_dir=nowhere", "holds no runs/"),
        ("results_dir", "needs a value"),
        ("tracking.enabled=false", "must be true"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_made(command, tmp_path, word, message):
    refused = command("sync", word)
    assert refused.status == 2 and message in refused.err
    assert list(tmp_path.iterdir()) == []
