import gc
import json
import shutil
import uuid
from typing import NamedTuple

import pytest

from experiments import cli

gc.set_threshold(50_000)  # each full search of the libraries' objects takes a third of a second


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def summaries(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(autouse=True)
def no_tracking_server(monkeypatch):
    """A developer's own MLflow server must never receive the tests' runs."""
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME", raising=False)
    monkeypatch.delenv("DROP7_CONFIG_DIR", raising=False)


@pytest.fixture(autouse=True)
def no_consent_so_far(monkeypatch, tmp_path_factory):
    """Each test is a new user, and none adds to what the developer has trusted."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / uuid.uuid4().hex))


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """The `drop7` command, run in this process from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = cli.main([str(word) for word in words])
        return Finished(status, *capsys.readouterr())

    return run


@pytest.fixture
def run(command):
    """`drop7 run` on a few games between the floors, without MLflow."""
    quick = ("candidate=random", "baseline=centre", "seeds.games=8", "tracking.enabled=false")
    return lambda *words: command("run", *quick, *words)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def open_page(browser):
    """Opens a file offline. The test fails if the page raises an error or asks for anything."""
    context, faults = browser.new_context(offline=True), []

    def opened(file):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda asked: asked.url != file.as_uri() and faults.append(asked.url))
        page.goto(file.as_uri())
        return page

    yield opened
    context.close()
    assert faults == []
