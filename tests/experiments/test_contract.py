"""Every kind of job has the same life, and its result reads the same wherever it is shown."""

import html
import json
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import chdir, closing, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import NamedTuple

import pytest

import experiments
from experiments import cli
from experiments.kinds import KINDS

pytestmark = pytest.mark.slow

WHERE = ("workers=1", "tracking.enabled=false")
ROLLOUTS = ("candidate=rollout", "candidate.tapes=7", "candidate.horizon=1,2", "rules.max_moves=25")
JUDGED = ("seeds.games=8", "audit.positions=200", "audit.judge.tapes=4", "audit.judge.horizon=2")
TRAINED = (
    *("width=64", "laps=2", "trial_games=4", "rules.max_moves=12"),
    *("method.samples=128", "method.games=8", "method.shards=1"),
)


class Sample(NamedTuple):
    words: tuple  # of a small job
    column: str  # of its table
    metric: str  # that column's name in MLflow
    rows: int = 2  # of its table, at least
    confirms: bool = True  # whether it has a winner, and a command that tests it on fresh seeds


JOBS = {
    "run": Sample(
        ("-m", *ROLLOUTS, "baseline=centre", "seeds.games=16"), "difference", "answer/difference"
    ),
    "audit": Sample(("-m", *ROLLOUTS, *JUDGED), "gain", "answer/gain"),
    "tune": Sample((*ROLLOUTS, *JUDGED, "tune.budget=60"), "strength", "answer/strength"),
    "train": Sample(TRAINED, "mean_score", "mean_score", confirms=False),
}
# Dies without any clean-up, once the job has saved a part or has begun to judge.
KILLED = """
import os, signal, sys, experiments
from experiments.playing.observer import Observer

class Killer(Observer):
    def progress(self, share, status, heading=""):
        if "judged" in status or "trials" in status:
            self.saved()

    def saved(self, *_):
        os.kill(os.getpid(), signal.SIGKILL)

kind, *words = [word for word in sys.argv[1:] if word != "-m"]
experiments.run_job(kind, *words, multirun="-m" in sys.argv, observer=Killer())
"""


class Life(NamedTuple):
    kind: str
    words: tuple
    home: Path  # the folder that holds results/
    printed: str
    record: experiments.Record


def drop7(*words):
    with redirect_stdout(StringIO()) as printed:
        assert cli.main(list(words)) == 0
    return printed.getvalue()


@pytest.fixture(scope="module")
def lives(request, tmp_path_factory):
    """Each chosen kind's job is killed and given again, all in one results_dir, which is synced."""
    calls = (x.callspec for x in request.session.items if "life" in x.fixturenames)
    found, chosen = {}, dict.fromkeys(call.params["life"] for call in calls)
    with chdir(home := tmp_path_factory.mktemp("contract")), pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        for kind in chosen:
            words = (kind, f"name=my-{kind}", *JOBS[kind].words, *WHERE)
            assert subprocess.call([sys.executable, "-c", KILLED, *words]) == -signal.SIGKILL
            printed = drop7(*words)
            found[kind] = Life(kind, words, home, printed, experiments.load_run(f"my-{kind}"))
        drop7("sync")
    return found


@pytest.fixture(params=KINDS)
def life(request, lives):
    return lives[request.param]


@pytest.fixture
def copied(life, command):
    """The record, in a copy of the results in the test's own folder."""
    shutil.copytree(life.home / "results", "results", ignore=shutil.ignore_patterns("ml*"))
    return experiments.load_run(life.record.folder.name)


def in_mlflow(life, query):
    with closing(sqlite3.connect(life.home / "results/mlflow.db")) as database:
        return database.execute(query).fetchall()


def words_of(text):
    """Whatever lays a text out is dropped, and its words stay in order."""
    return " ".join(re.findall(r"[\w.,%+/=-]*\w[\w%]*", text))


def test_all_four_places_show_the_same_table_conclusion_and_command(life):
    record, view = life.record, life.record.view()
    notes = in_mlflow(life, "SELECT value FROM tags WHERE key = 'mlflow.note.content'")
    [description] = [note for (note,) in notes if view.reproduce in note]
    page, notebook = (record.folder / "report.html").read_text(), record._repr_html_()
    pages = [html.unescape(re.sub(r"<[^>]*>", " ", each)) for each in (page, notebook)]
    rows = [" ".join(row) for row in view.tables[0].rows]
    assert len(rows) == len(record.table()) >= JOBS[life.kind].rows
    assert view.conclusion and bool(view.confirm) == JOBS[life.kind].confirms
    expected = [" ".join(rows), *(each.text for each in view.conclusion), view.confirm or ""]
    for place in (life.printed, description, *pages):
        assert [each for each in expected if words_of(each) not in words_of(place)] == []


def test_pythons_figures_are_those_that_are_printed_and_logged(life):
    _, column, key, *_ = JOBS[life.kind]
    logged = [
        value for (value,) in in_mlflow(life, f"SELECT value FROM metrics WHERE key = '{key}'")
    ]
    for value in life.record.table()[column]:
        assert any(each == pytest.approx(value, abs=0.5) for each in logged)
    first = abs(life.record.table()[column][0])
    assert any(f"{first:,.{decimals}f}" in life.printed for decimals in range(4))


def test_it_reproduces_although_it_was_killed_and_again_from_a_pack(copied, command):
    _, *words = shlex.split(copied.view().reproduce)
    done = command(*words, *WHERE)
    assert done.status == 0 and "reproduced" in done.out
    experiments.pack(copied, "sent.zip")
    shutil.rmtree("results")
    assert experiments.reproduce("sent.zip", *WHERE).matches


def run_id(life):
    place = f"{life.record.PLACE}/{life.record.folder.name}"
    [(found,)] = in_mlflow(life, f"SELECT run_uuid FROM tags WHERE value = '{place}'")
    return found


def test_its_run_in_mlflow_names_it_and_has_its_files(life):
    artifacts = life.home / "results/mlartifacts" / run_id(life) / "artifacts"
    assert {file.name for file in artifacts.iterdir()} >= set(life.record.file_names())


@pytest.mark.parametrize("life", ["run"], indirect=True)  # since MLflow takes seconds to load
def test_a_colleague_fetches_it_by_that_runs_id(life, command, monkeypatch):
    word = f"runs:/{run_id(life)}"
    for wrong, cause in ((word, "there is no"), (word[:-1], "32 digits")):
        refused = command("compare", wrong)
        assert refused.status == 2 and cause in refused.err
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{life.home}/results/mlflow.db")
    fetched = experiments.load_run(word)
    assert fetched.folder.is_relative_to(Path.cwd() / "results/packs")
    assert fetched.figures() == life.record.figures() and len(fetched.runs) == 2


def test_its_confirming_command_judges_the_winner_on_fresh_seeds(copied, command):
    if not (confirm := copied.view().confirm):
        pytest.skip("it has no winner to confirm")
    [summary] = command(*shlex.split(confirm)[1:], *WHERE, "--json").summaries
    assert summary["preregistered"] and summary["games_reused"] == 0


def test_it_goes_into_a_paper(copied, command):
    outs = [word for ending in ("tex", "csv", "pdf") for word in ("--out", f"x.{ending}")]
    assert command("compare", copied.folder.name, *outs).status == 0
    assert r"\begin{tabular}" in Path("x.tex").read_text()
    assert len(Path("x.csv").read_text().splitlines()) == 1 + len(copied.table())
    assert Path("x.pdf").read_bytes().startswith(b"%PDF") and copied.figure().axes


def test_damage_to_any_file_is_noticed_and_the_same_command_mends_it(life, copied, command):
    part = copied.runs[0] if life.kind == "run" else copied
    shape = copied.table().shape
    summary = json.loads((part.folder / part.SUMMARY).read_text())
    for name in (*summary["files"], part.SUMMARY):
        sound = (file := part.folder / name).read_bytes()
        at = sound.index(b"2", len(sound) // 2) if b"2" in sound[len(sound) // 2 :] else -2
        file.write_bytes(sound[:at] + b"3" + sound[at + 1 :])
        refused = command("compare", part.folder)
        assert refused.status == 2 and name in refused.err, name
        if name != part.SUMMARY:
            file.write_bytes(sound)
    again = command(*life.words)
    assert again.status == 0 and "damaged" in again.err
    assert experiments.load_run(copied.folder.name).check().table().shape == shape


@pytest.mark.parametrize("life", ["run"], indirect=True)  # which syncs every kind
def test_a_second_sync_adds_nothing(life):
    before = in_mlflow(life, "SELECT run_uuid, status FROM runs")
    assert {status for _, status in before} == {"FINISHED"}
    with chdir(life.home):
        assert " logged" not in drop7("sync")
    assert in_mlflow(life, "SELECT run_uuid, status FROM runs") == before
