import json
from typing import NamedTuple

import pytest

from experiments import cli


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
