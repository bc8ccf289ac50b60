"""What a reader sees. The tests share one `drop7 ui`, and a small screen."""

import json
import re
import signal
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from experiments.tracking import Tracker
from experiments.tracking.store import locate_store
from tests.experiments.mlflow_tables import stored_runs
from tests.experiments.processes import wait_for
from tests.experiments.tracking.made_up import sweep, training

pytestmark = pytest.mark.slow
PATIENCE = 120_000  # milliseconds

# The cells of each row that can be read without scrolling.
ROWS_ON_SCREEN = """() => [0, 1, 2, 3, 4, 5].map((row) => [...document.querySelectorAll(
    `.ag-row[row-index='${row}'] .ag-cell:not([col-id=runDateAndNestInfo])`)].filter((cell) => {
  const {right, top, height} = cell.getBoundingClientRect();
  return cell.contains(document.elementFromPoint(right - 4, top + height / 2));
}).sort((a, b) => a.getBoundingClientRect().x - b.getBoundingClientRect().x)
  .map((cell) => cell.innerText.trim().split("\\n").pop()).filter(Boolean).join(" "))
  .filter(Boolean)"""
BEST, SECOND, WORST, CRASHED = RANKING = [
    "tapes=49 pass 3333 2833 3833 5.44",
    "tapes=7 pass 1111 611 1611 0.778",
    "tapes=21 fail -2222 -2722 -1722 2.33",
    "tapes=0 FAILED",
]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A sweep and then a training, in a database that is made anew in an odd place."""
    results = tmp_path_factory.mktemp("ui") / "é (1) #2? 50%25"
    results.mkdir()
    (results / "mlflow.db.new").write_text("left by a command that was killed while creating it")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.delenv("MLFLOW_EXPERIMENT_NAME", raising=False)
        with Tracker(locate_store(results, None), print) as tracker:
            for view in (*sweep(results, failed={"tapes=0": "no tapes"}), training(3)):
                tracker.log(view)
            assert tracker.finish() and tracker.faults == []
        yield results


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

    def refuses_connections():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) != 0

    wait_for(refuses_connections)


@pytest.fixture
def address(link):
    return link.partition("/#")[0]


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())
    page.set_default_timeout(PATIENCE)
    yield page
    page.close()


def expect_rows(page, rows):
    """Wait until the table has just these `rows`, and check that it then keeps them."""

    def has_them():
        seen = page.evaluate(ROWS_ON_SCREEN)
        return len(seen) == len(rows) and all(map(str.startswith, seen, rows))

    try:
        wait_for(lambda: page.wait_for_timeout(250) or has_them(), PATIENCE / 1000)
    finally:
        page.wait_for_timeout(750)
        assert has_them(), page.evaluate(ROWS_ON_SCREEN)


def test_a_table_and_a_readers_own_filter_and_order_survive_back_and_reload(results, address, page):
    def open_a_run_and_go_back():
        page.get_by_role("link", name="tapes=49").click()
        description = page.get_by_text("drop7 reproduce thing-49")
        expect(description).to_be_in_viewport(ratio=1, timeout=PATIENCE)  # whole, and not folded
        page.go_back()

    parent = stored_runs(results)[0]["id"]
    page.goto(f"{address}/#/experiments/1/runs/{parent}?workflowType=machine_learning")
    table = page.get_by_role("link", name="Table", exact=True).get_attribute("href")
    page.goto(f"{address}/{table}")  # a click would open another tab
    expect_rows(page, RANKING)
    page.reload()
    expect_rows(page, RANKING)

    search = page.get_by_test_id("search-box")
    search.fill("tags.verdict = 'pass'")
    search.press("Enter")
    expect_rows(page, [BEST, SECOND])
    page.locator(".ag-header-cell").get_by_text("answer/difference").click()
    for step in (lambda: None, open_a_run_and_go_back, page.reload):
        step()
        expect_rows(page, [SECOND, BEST])


def test_the_link_opens_the_latest_result_with_its_curves_in_their_order(link, page):
    page.goto(link)
    titles = page.get_by_test_id("experiment-view-compare-runs-card").get_by_role("heading")
    expect(titles.nth(1)).to_have_text("cpu_seconds", timeout=PATIENCE)
    expect(titles.first).to_have_text("score")


def post(address, action, **body):
    url, headers = f"{address}/api/2.0/mlflow/{action}", {"Content-Type": "application/json"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def test_the_filters_in_the_docs_find_what_they_say(address):
    text = (Path(__file__).parents[3] / "docs/mlflow.md").read_text()
    table = text.partition("| To find | Filter |")[2].partition("\n\n")[0]
    filters = re.findall(r"\| (`+)((?:tags|attributes|metrics)\..*)\1 \|$", table, re.M)
    found = [post(address, "runs/search", experiment_ids=["1"], filter=x) for _, x in filters]
    assert [len(each.get("runs", [])) for each in found] == [2, 3, 0, 2]


def test_a_server_takes_a_sweep_and_its_files(results, address, run, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    done = run("-m", "seeds.start=16,32", "tracking.enabled=true", "tracking.experiment=remote")
    parent, *children = stored_runs(results, "remote")
    assert [child["latest_metrics"]["setting/seeds.start"] for child in children] == [16, 32]
    assert done.out.split()[-1].startswith(address)
    assert f"/runs/{parent['id']}/artifacts/variants.md" in done.out
    artifact = f"{address}/get-artifact?run_uuid={parent['id']}&path=variants.md"
    with urllib.request.urlopen(artifact) as response:
        assert response.read().startswith(b"[Table](#/experiments/")
    assert not (tmp_path / "results/mlflow.db").exists()


def test_a_port_that_is_taken_is_refused(results, address, command):
    refused = command("ui", f"results_dir={results}", "--port", urlsplit(address).port)
    assert refused.status == 2 and "stop the `drop7 ui` that has it" in refused.err
