"""Against real MLflow: one SQLite store, and one `drop7 ui` on it, shared by this module."""

import csv
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import yaml

from drop7 import SettingError
from experiments.cli.commands import ui
from experiments.gates import judge, shipped_gate
from experiments.statistics.summary import summarise
from experiments.tracking import Tracker, connection, sweep_page
from experiments.tracking.kinds import run_view
from experiments.tracking.server import serve
from experiments.tracking.store import locate_store, mlflow_environment
from experiments.tracking.store_lock import StoreLock
from tests.experiments.mlflow_tables import stored_runs
from tests.experiments.published_games import arm

GAINS = {7: 1111, 21: -2222, 49: 3333}  # by tapes
pytestmark = pytest.mark.slow


def write_run(results, tapes, swept=("candidate.tapes",), **labels):
    folder = results / "runs" / f"run-{tapes}"
    folder.mkdir(parents=True, exist_ok=True)
    config = {
        "format": 1,
        "name": "mine",
        "rules": {},
        "candidate": {"policy": "rollout", "tapes": tapes, "horizon": 4},
        "baseline": {"policy": "fair", "depth": 1},
        "seeds": {"start": "0x00000001", "games": 2},
    }
    place = {"id": "it's-an-id", "varied": dict.fromkeys(swept, tapes), "variants": 3}
    summary = summarise(arm([9000 + GAINS[tapes]] * 2, rollout_switches=[1, 2]), arm([9000] * 2))
    summary |= judge(shipped_gate("better"), summary)
    summary |= {"started": "2026-01-02T03:04:05+00:00", "wall_seconds": 1.5}
    summary |= {"preregistered": True, "attempt": 1, "format": 1, "seeds": config["seeds"]}
    summary |= {"id": folder.name, "name": "mine", "reproduction_of": None, "rules": {}}
    summary |= {"games_played": 4, "games_reused": 0, "provenance": {}}
    summary["sweep"] = place if swept else None
    (folder / "config.yaml").write_text(yaml.safe_dump(config | labels))
    (folder / "summary.json").write_text(json.dumps(summary))
    (folder / "games.csv").write_text("arm,seed,score\n")
    return folder


def log_sweep(results, tapes=GAINS, warn=pytest.fail, **settings):
    with Tracker(results, warn=warn, **settings) as tracker:
        tracker.begin_sweep("it's-an-id", "tapes")
        for count in tapes:
            tracker.log_folder(write_run(results, count))
        return tracker.finish()


def eventually(check):
    deadline = time.monotonic() + 120
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def refuses_connections(address):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(address).port)) != 0


@pytest.fixture(scope="module", autouse=True)
def no_outside_store():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        yield


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Two commands log overlapping parts of one sweep at once, to a store that is not there yet."""
    results = tmp_path_factory.mktemp("tracking") / "é (1) #2? 50%25"
    results.mkdir()
    (results / "mlflow.db.new").write_text("left by a command that was killed while creating it")
    folders = [write_run(results, tapes) for tapes in GAINS]
    warnings = []
    with Tracker(results, warn=warnings.append) as a, Tracker(results, warn=warnings.append) as b:
        for tracker, part in ((a, folders[:2]), (b, folders[1:])):
            tracker.begin_sweep("it's-an-id", "tapes")
            for folder in part:
                tracker.log_folder(folder)
        links = [a.finish(), b.finish()]
    assert (warnings, links[0]) == ([], links[1])
    return results


@pytest.fixture(scope="module")
def link(results):
    """The link that `drop7 ui` prints. Afterwards, SIGTERM must stop all that it started."""
    command = [sys.executable, "-m", "experiments", "ui", f"results_dir={results}", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = next(line.split()[1] for line in process.stdout if line.startswith("Open "))
            yield url
        finally:
            process.send_signal(signal.SIGTERM)
        assert process.wait() == 130
    eventually(lambda: refuses_connections(url))


def test_a_sweep_is_one_parent_with_one_child_for_each_variant(results):
    parent, *children = stored_runs(results)
    assert sorted(child["name"] for child in children) == ["tapes=21", "tapes=49", "tapes=7"]
    assert {child["tags"]["mlflow.parentRunId"] for child in children} == {parent["id"]}
    assert {run["status"] for run in [parent, *children]} == {"FINISHED"}
    assert parent["params"]["candidate.horizon"] == "4"
    assert "candidate.tapes" not in parent["params"]


def test_a_variant_has_its_figures_settings_verdict_and_files(results):
    [run] = [run for run in stored_runs(results) if run["name"] == "tapes=49"]
    metrics = ("paired/score_diff", "candidate/rollout.switches", "setting/candidate.tapes")
    assert [run["latest_metrics"][key] for key in metrics] == [3333, 3, 49]
    assert (run["params"]["candidate.tapes"], run["params"]["seeds.start"]) == ("49", "0x00000001")
    assert (run["tags"]["verdict"], run["tags"]["underpowered"]) == ("pass", "true")
    files = results / unquote(urlsplit(run["files"]).path)
    assert files.is_relative_to(results)
    assert {path.name for path in files.iterdir()} == {"config.yaml", "games.csv", "summary.json"}


def test_a_variants_caveats_are_in_its_tag_its_description_and_its_parents(results):
    parent, *children = stored_runs(results)
    [run] = [run for run in children if run["name"] == "tapes=21"]
    assert "underpowered" in run["tags"]["caveats"].split(",")
    for each in (run, parent):
        assert "caveat: underpowered: too few games" in each["tags"]["mlflow.note.content"]
    assert "tapes=21: verdict fail; raw difference -2,222" in parent["tags"]["mlflow.note.content"]


def test_a_description_has_the_saved_caveats_and_says_which_difference_is_which(tmp_path):
    folder = write_run(tmp_path, 7, tags={"caveats": "mine", "_caveats": "mine too"})
    summary = json.loads((folder / "summary.json").read_text())
    summary["caveats"] = [{"kind": "censored", "text": "cut short"}, {"kind": "b", "text": "odd"}]
    summary["paired"]["adjusted"] = summary["paired"] | {"score_diff": -5}
    (folder / "summary.json").write_text(json.dumps(summary))
    tags = run_view(folder).tags
    kept = [tags[key] for key in ("caveats", "_caveats", "__caveats")]
    assert kept == ["censored,b", "mine", "mine too"]
    assert [line.strip() for line in tags["mlflow.note.content"].splitlines()[:6]] == [
        "Gate better: pass",
        "caveat: cut short",
        "caveat: odd",
        "holds: paired.lower > 0 (saw 1,111, raw)",
        "Raw difference +1,111",
        "Adjusted difference -5",
    ]


def table_on_screen(page):
    """Return the cells of each row that a reader sees without scrolling."""
    page.locator(".ag-row", has_text="-2222").wait_for()
    return page.evaluate(
        """() => [0, 1, 2].map((row) => [...document.querySelectorAll(
            `.ag-row[row-index='${row}'] .ag-cell`)].filter((cell) => {
          const {right, top, height} = cell.getBoundingClientRect();
          return cell.contains(document.elementFromPoint(right - 4, top + height / 2));
        }).map((cell) => cell.innerText.trim().split("\\n").pop()))"""
    )


def test_the_link_shows_the_ranking_in_a_new_browser_after_reload_and_after_back(link, browser):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())
    page.set_default_timeout(120_000)

    def open_a_run_and_go_back():
        page.get_by_role("link", name="tapes=49").click()
        page.get_by_text("holds: paired.lower > 0").wait_for()
        page.go_back()

    for step in (lambda: page.goto(link), page.reload, open_a_run_and_go_back, page.reload):
        step()
        for row, tapes in zip(table_on_screen(page), (49, 7, 21), strict=True):
            assert {f"tapes={tapes}", "pass" if GAINS[tapes] > 0 else "fail"} <= set(row)
            assert row.count(str(GAINS[tapes])) == 3  # the difference and both bounds
    page.close()


def test_a_sweeps_parent_holds_its_ranking_page_and_plots(results, run):
    axes = ("candidate.tapes=7,14", "candidate.switch.confidence=0.6,0.9")
    small = ("candidate=rollout", "candidate.horizon=2", "seeds.games=3", "rules.max_moves=20")
    logged = ("tracking.enabled=true", f"results_dir='{results}'", "tracking.experiment=parent")
    summaries = run("-m", *small, *axes, *logged, "--json").summaries
    parent, *_ = stored_runs(results, "parent")
    files = results / unquote(urlsplit(parent["files"]).path)
    plots = {"against-candidate-tapes.png", "against-candidate-switch-confidence.png"}
    others = {"variants.md", "ranking.csv", "compare.html"}
    assert {file.name for file in files.iterdir()} == plots | others
    rows = (files / "ranking.csv").read_text().splitlines()
    ranked = [float(row["difference"]) for row in csv.DictReader(rows)]
    assert ranked == sorted((each["paired"]["score_diff"] for each in summaries), reverse=True)
    assert "[Table](#/experiments/" in parent["tags"]["mlflow.note.content"]


def test_a_plot_that_cannot_be_drawn_costs_a_parent_nothing_else(results, run, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "misspelt")  # matplotlib then fails to load
    logged = ("tracking.enabled=true", f"results_dir='{results}'", "tracking.experiment=undrawn")
    done = run("-m", "candidate.salt=1,2", *logged)
    assert done.status == 0 and "misspelt" in done.err
    parent, *_ = stored_runs(results, "undrawn")
    files = results / unquote(urlsplit(parent["files"]).path)
    assert {file.name for file in files.iterdir()} == {"variants.md", "ranking.csv", "compare.html"}


def test_a_server_by_uri_takes_a_sweep_whose_experiment_was_deleted(results, link, monkeypatch):
    address = link.partition("/#")[0]

    def post(action, **body):
        url, headers = f"{address}/api/2.0/mlflow/{action}", {"Content-Type": "application/json"}
        with urllib.request.urlopen(
            urllib.request.Request(url, json.dumps(body).encode(), headers)
        ) as response:
            return json.load(response)

    post("experiments/delete", **post("experiments/create", name="remote"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    client_folder = results.parent / "client"
    printed = log_sweep(client_folder, [7], experiment="remote", beside_games=False)
    assert printed.url.startswith(f"{address}/#/experiments/") and printed.command is None
    parent, child = stored_runs(results, "remote (2)")
    assert (parent["name"], child["name"]) == ("tapes", "tapes=7")
    artifact = f"{address}/get-artifact?run_uuid={child['id']}&path=games.csv"
    with urllib.request.urlopen(artifact) as response:
        assert response.read() == b"arm,seed,score\n"
    assert not (client_folder / "mlflow.db").exists()


def test_two_folders_that_sync_one_sweep_to_a_server_each_have_their_own_runs(
    results, link, run, command, tmp_path
):
    sweep = ("-m", "seeds.start=16,32", "gate=better", "tracking.experiment=team")
    assert run("seeds.start=16", "results_dir=second").status == 0  # so its gate comes too late
    shutil.rmtree(tmp_path / "second/runs")
    links = []
    for folder in ("first", "second"):
        run(*sweep, f"results_dir={folder}")
        synced = command("sync", f"results_dir={folder}", f"tracking.uri={link.partition('/#')[0]}")
        assert synced.status == 0 and ": 2 logged" in synced.out
        links.append(synced.out.split()[-1])

    runs = stored_runs(results, "team")
    assert len(runs) == 6 and runs[1]["tags"]["run"] == runs[4]["tags"]["run"]
    assert [runs[n]["tags"]["preregistered"] for n in (1, 4)] == ["true", "false"]
    for (parent, *variants), url in zip((runs[:3], runs[3:]), links, strict=True):
        assert {variant["tags"]["mlflow.parentRunId"] for variant in variants} == {parent["id"]}
        assert f"/runs/{parent['id']}/" in url
    assert links[0] != links[1]


def test_a_stopped_mlflow_is_named_holds_up_no_game_and_is_given_up(results, monkeypatch, capsys):
    monkeypatch.setattr(connection, "_NOTICE_SECONDS", 2)
    monkeypatch.setattr(connection, "_IDLE_SECONDS", 4)
    folder, warnings = write_run(results, 7), []
    with Tracker(results, experiment="never", warn=warnings.append) as tracker:
        stopped = tracker._mlflow._process
        stopped.send_signal(signal.SIGSTOP)
        tracker._beside_games = False
        for _ in range(2000):  # more than a pipe holds
            tracker.log_folder(folder)
        assert warnings == []
        assert tracker.finish() is None
    playing, waiting = capsys.readouterr().err.splitlines()
    assert playing.startswith("Playing on") and waiting.startswith("Waiting up to 4 seconds")
    [warning] = warnings
    for line in (waiting, warning):
        assert f"MLflow's process ({stopped.pid})" in line and "`drop7 sync 'results_dir=" in line
    assert stopped.returncode == -signal.SIGKILL


def test_the_next_command_names_the_process_that_holds_the_store(results, monkeypatch, capsys):
    monkeypatch.setattr(connection, "_NOTICE_SECONDS", 1)
    warnings = []
    holding = StoreLock(results, pytest.fail).held()
    with holding, Tracker(results, experiment="never", warn=warnings.append) as tracker:
        eventually(lambda: tracker._mlflow._waiting_for)
        tracker._mlflow._idle_limit = 3
        assert tracker.finish() is None
    [warning] = warnings
    for said in (capsys.readouterr().err, warning):
        assert f"mlflow.lock, which process {os.getpid()} on " in said and "`drop7 sync" in said


def test_an_interrupted_sweep_is_marked_killed_and_then_continued(results, monkeypatch):
    monkeypatch.setattr(connection, "_GRACE_SECONDS", 120)
    monkeypatch.setattr(connection, "_NOTICE_SECONDS", 120)

    def statuses():
        return [run["status"] for run in stored_runs(results, "stopped")]

    with Tracker(results, experiment="stopped", warn=pytest.fail, beside_games=False) as tracker:
        tracker.begin_sweep("it's-an-id", "tapes")
        tracker.log_folder(write_run(results, 7))
        assert statuses() == ["RUNNING", "FINISHED"]
    assert statuses() == ["KILLED", "FINISHED"]
    printed = log_sweep(results, experiment="stopped")
    assert statuses() == ["FINISHED"] * 4
    assert printed.command == f"drop7 ui 'results_dir={results}'"


def test_a_bad_folder_costs_a_warning_and_odd_labels_cost_nothing(results):
    tags = {"who@where": "me", "..": "dots", "verdict": "pass", "mlflow.runName": "other"}
    folder = write_run(results.parent, 21, (), name="[b]'x'", tags=tags, notes="![](x)\r# big")
    warnings = []
    with Tracker(results, experiment="single", warn=warnings.append) as tracker:
        for run_dir in (results / "runs/missing", folder, folder):
            tracker.log_folder(run_dir)
        assert tracker.finish().url.endswith("viewStateShareKey=runs")
    [warning], [run] = warnings, stored_runs(results, "single")
    assert "missing" in warning
    assert (run["name"], run["tags"]["who_where"]) == ("[b]'x'", "me")
    assert run["tags"]["verdict"] == "fail"
    assert run["tags"]["mlflow.note.content"].endswith("\n    ![](x)\n    # big")


@pytest.mark.parametrize("listening", [False, True], ids=["refusing", "silent"])
def test_a_dead_server_costs_one_warning(tmp_path, listening):
    warnings = []
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listening:
            dead.listen()
        address = f"127.0.0.1:{dead.getsockname()[1]}"
        assert log_sweep(tmp_path, uri=f"http://me:secret@{address}", warn=warnings.append) is None
    [warning] = warnings
    assert f"http://{address} failed: the server does not answer" in warning
    assert f"`drop7 sync results_dir={tmp_path} tracking.uri=http://{address}`" in warning


def test_a_server_that_falls_silent_during_a_call_is_given_up(tmp_path, monkeypatch):
    """MLflow's own timeout is put out of reach, so only the health checks can end the wait."""
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "100000")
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

    warnings = []
    with ThreadingHTTPServer(("127.0.0.1", 0), HealthyUntilCalled) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            uri = f"http://127.0.0.1:{server.server_port}"
            assert log_sweep(tmp_path, uri=uri, warn=warnings.append) is None
        finally:
            over.set()
            server.shutdown()
    [warning] = warnings
    assert called.is_set() and "the server does not answer" in warning


def test_ctrl_c_while_the_database_is_made_leaves_neither_it_nor_a_process(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_GRACE_SECONDS", 120)
    with pytest.raises(KeyboardInterrupt), Tracker(tmp_path, warn=pytest.fail) as tracker:
        eventually((tmp_path / "mlflow.db.new").exists)
        raise KeyboardInterrupt
    assert tracker._mlflow._process.returncode == -signal.SIGTERM  # at once, and not by force
    assert not (tmp_path / "mlflow.db").exists()


def test_a_swept_policy_names_its_variant_and_leaves_the_parent(tmp_path):
    run = run_view(write_run(tmp_path, 7, ["candidate", "baseline.depth"]))
    assert run.name == "candidate=rollout baseline.depth=1"
    assert set(sweep_page.shared_params([run])) == {
        "format",
        "baseline.policy",
        "seeds.start",
        "seeds.games",
    }


def test_a_users_own_policy_names_its_variant_by_its_label(tmp_path):
    own = {"policy": "rollout", "label": "quick"}
    assert run_view(write_run(tmp_path, 7, ["candidate"], candidate=own)).name == "candidate=quick"


def test_the_filters_in_the_docs_find_what_they_say(results, link):
    page = (Path(__file__).parents[3] / "docs/mlflow.md").read_text()
    table = page.partition("| To find | Filter |")[2].partition("\n\n")[0]
    filters = re.findall(r"\| (`+)((?:tags|attributes|metrics)\..*)\1 \|$", table, re.M)
    url, counts = f"{link.partition('/#')[0]}/api/2.0/mlflow/runs/search", []
    for _, text in filters:
        text = text.replace("tapes_horizon", "tapes").replace("''", "'underpowered'")
        body = json.dumps({"experiment_ids": ["1"], "filter": text}).encode()
        asked = urllib.request.Request(url, body, {"Content-Type": "application/json"})
        with urllib.request.urlopen(asked) as response:
            counts.append(len(json.load(response).get("runs", [])))
    assert counts == [2, 3, 1, 0, 2]


def test_a_setting_outranks_the_environment_and_telemetry_stays_off(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/theirs.db")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "false")
    assert locate_store(tmp_path, None).database == tmp_path / "theirs.db"
    assert locate_store(tmp_path, f"sqlite:///{tmp_path}/mine.db").database == tmp_path / "mine.db"
    assert mlflow_environment()["MLFLOW_DISABLE_TELEMETRY"] == "true"


def test_the_ui_refuses_bad_input_before_it_starts(tmp_path):
    with pytest.raises(SettingError, match="did you mean results_dir"):
        ui.main(["result_dir=x"])
    with pytest.raises(SettingError, match="there is no"):
        ui.main([f"results_dir={tmp_path}"])
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SettingError) as refusal:
        serve(locate_store(tmp_path, None), taken.getsockname()[1]).__enter__()
    assert refusal.value.setting == "--port"
    assert list(tmp_path.iterdir()) == []
