"""Every sample must open in every later version. If one of these fails, mend the code."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from experiments.config.schema import Seeds
from experiments.kinds.run.record import Run
from experiments.kinds.train.record import Training
from experiments.storage.fingerprint import Fingerprint
from experiments.storage.game_store import GameStore
from experiments.storage.ledger import Ledger
from policies.learned.model import load_model
from tests.formats import SAMPLES

QUIET = "tracking.enabled=false"
GATE = ("gate.name=sample", "gate.conditions=['paired.lower > 0']")


@pytest.fixture(params=sorted(folder.name for folder in SAMPLES.glob("[0-9]*")))
def results(request, tmp_path):
    return shutil.copytree(SAMPLES / request.param, tmp_path / "results")


@pytest.fixture
def saved(results):
    [folder] = results.glob("runs/*-sample-*")
    return folder


@pytest.fixture
def training(results):
    [folder] = results.glob("models/*")
    return folder


def rows_of(folder):
    with (folder / "games.csv").open() as file:
        return list(csv.DictReader(file))


def test_the_run_folder_opens_and_its_model_plays_the_same_games(saved, command):
    scores = [int(row["score"]) for row in rows_of(saved)]
    assert Run.open(saved).games()["score"].tolist() == scores
    assert Run.open(saved).view().tracked.metrics["candidate/mean_score"] == np.mean(scores[:4])
    assert command("reproduce", saved, QUIET).status == 0
    (saved / "report.html").unlink()
    assert command("report", saved).status == 0
    assert f"{np.mean(scores[:4]):,.0f}" in (saved / "report.html").read_text()


def test_the_store_holds_every_column_of_the_runs_games(results, saved):
    summary, stored = Run.open(saved).summary, []
    seeds = Seeds(int(summary["seeds"]["start"], 16), 4)
    for arm, games in summary["provenance"]["fingerprints"].items():
        for chunk in GameStore(results).read(Fingerprint(games, ""), seeds):
            for values in zip(*chunk.values(), strict=True):
                game = dict(zip(chunk, values, strict=True))
                texts = {"seed": f"{game.pop('seed'):#010x}", "arm": arm}
                texts["columns"] = " ".join(game.pop("columns"))
                texts["seconds"] = f"{game.pop('seconds'):.6f}"
                stored.append(texts | {name: str(int(value)) for name, value in game.items()})
    assert sorted(stored, key=lambda row: (row["arm"] == "baseline", row["seed"])) == rows_of(saved)


def test_the_ledger_still_knows_its_seeds_guards_its_gate_and_counts_its_attempt(results, run):
    uses = [(use.block.games, use.played) for use in Ledger(results).seed_uses()]
    assert uses[:3] == [(4, True), (4, True), (8, False)]
    changed = run(GATE[0], "gate.conditions=['paired.lower > 1']")
    assert changed.status == 2 and "was frozen" in changed.err
    assert run(*GATE, "--json").summaries[0]["attempt"] == 2


def test_the_training_carries_on_from_its_checkpoint(training, saved, command):
    before = json.loads((training / "laps.json").read_text())
    model = load_model(str(training / "model.npz"))
    assert model.hash in Run.open(saved).summary["provenance"]["models"].values()
    assert model.recipe["laps"] == Training.open(training).laps == before
    assert command("train", training / "config.yaml", QUIET).status == 0
    after = json.loads((training / "laps.json").read_text())
    assert (after[:1], len(after)) == (before, 2)


def make_newer(file):
    if file.suffix == ".db":
        with closing(sqlite3.connect(file)) as database:
            database.execute("PRAGMA user_version = 99")
    elif file.suffix == ".npz":
        arrays = dict(np.load(file))
        about = json.loads(arrays["about"].tobytes()) | {"format": 99}
        np.savez(file, **arrays | {"about": np.frombuffer(json.dumps(about).encode(), np.uint8)})
    else:
        file.write_text(file.read_text().replace('"format": ', '"format": 99'))


@pytest.mark.parametrize(
    "name", ["summary.json", "games.db", "ledger.jsonl", "model.npz", "checkpoint.npz"]
)
def test_a_newer_format_is_refused_and_left_as_it_is(results, saved, training, command, name):
    [file] = [x for x in results.rglob(name) if x.parent in (results, saved, training)]
    make_newer(file)
    newer = file.read_bytes()
    words = {
        "summary.json": ("reproduce", saved),
        "model.npz": ("run", "candidate=learned", f"candidate.model={file}"),
        "checkpoint.npz": ("train", training / "config.yaml"),
    }.get(name, ("run", saved / "config.yaml"))
    refused = command(*words, QUIET)
    assert refused.status == 2 and name in refused.err and "upgrade" in refused.err
    assert file.read_bytes() == newer
