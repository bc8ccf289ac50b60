"""Executes examples/study.ipynb in a real kernel, on fewer and shorter games."""

import base64
import os
import re
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import experiments

NOTEBOOK = Path(__file__).parents[1] / "examples/study.ipynb"
# Runs after the notebook's own settings. The bar is drawn at once, so that no speed can hide it.
SCALED_DOWN = """
import experiments.playing.observer

experiments.playing.observer._UPDATE_SECONDS = 0
study |= {"rules": {"max_moves": 40}, "workers": 1, "tracking": {"enabled": False}}
games = 16
"""


class Client(NotebookClient):
    """Keeps all the HTML that each cell ever displayed, since a bar is cleared when it is done."""

    def __init__(self, notebook, **options):
        super().__init__(notebook, **options)
        self.displayed = {cell.id: "" for cell in notebook.cells}

    def process_message(self, message, cell, cell_index):
        self.displayed[cell.id] += message["content"].get("data", {}).get("text/html", "")
        return super().process_message(message, cell, cell_index)


def test_the_notebook_is_stored_without_outputs():
    cells = [cell for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code"]
    assert {(len(cell.outputs), cell.execution_count) for cell in cells} == {(0, None)}


def test_the_notebook_uses_only_public_names():
    used = set(re.findall(r"experiments\.(\w+)", NOTEBOOK.read_text()))
    assert set() < used <= set(experiments.__all__)


@pytest.mark.slow
def test_the_notebook_does_the_study_and_shows_each_result(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):  # so that the developer's own play no part
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    notebook = nbformat.read(NOTEBOOK, 4)
    cells = {cell.id: cell for cell in notebook.cells}
    cells["settings"].source += SCALED_DOWN
    client = Client(notebook, resources={"metadata": {"path": str(tmp_path)}})
    client.execute()

    def shown(name, kind="text/html"):
        return cells[name].outputs[-1]["data"][kind]

    results = tmp_path / "results"
    ranking = experiments.compare("danger", results_dir=results).table()
    confirmed = experiments.load_run("confirmed", results)
    winner = experiments.load_run(ranking["run"][0], results)
    assert confirmed.config["candidate"] == winner.config["candidate"]
    assert (len(ranking), confirmed.summary["preregistered"]) == (4, True)

    assert "<table" in shown("plan")
    assert all(f"{each:+,.0f}" in shown("sweep") for each in ranking["difference"])
    assert shown("pairs").count("<tr>") == 6
    assert "candidate.trigger x candidate.horizon" in shown("effects")
    assert base64.b64decode(shown("figure", "image/png")).startswith(b"\x89PNG")
    assert f"{confirmed.summary['paired']['adjusted']['lower']:+,.0f}" in shown("confirm")
    assert confirmed.summary["verdict"].upper() in shown("confirm")
    assert "reproduced: all" in shown("reproduce")

    for name in ("plan", "sweep", "confirm", "reproduce"):
        assert "<progress" in client.displayed[name]
        assert "<progress" not in str(cells[name].outputs)

    assert "5 runs, 1 sweep" in shown("pack")
    shutil.rmtree(results)
    (elsewhere := tmp_path / "colleague").mkdir()
    monkeypatch.chdir(elsewhere)
    monkeypatch.setenv("XDG_CACHE_HOME", os.getenv("XDG_CACHE_HOME", str(Path.home() / ".cache")))
    monkeypatch.setenv("HOME", str(elsewhere))
    again = experiments.reproduce("../study.zip", "workers=1", "tracking.enabled=false")
    assert again.matches and len(again.children) == 5
