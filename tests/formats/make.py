"""Write a sample results_dir with one of each thing that drop7 stores.

That is half a training, a gated run of its model, a sweep of a user's policy, an audit, a tuning,
and MLflow's database of them all.
"""

import gzip
import shutil
import sqlite3
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import numpy as np

from experiments import cli, run_experiment
from experiments.config.load import Request
from experiments.kinds.train.kind import KIND
from experiments.kinds.train.record import CHECKPOINT, Training
from experiments.playing.observer import Observer
from experiments.playing.workspace import Workspace
from experiments.seeds import SeedBlock
from experiments.storage.ledger import Ledger
from policies.learned.model import Model, load_model
from policies.learned.shape import ROWS
from policies.learned.training.learner import Learner
from policies.learned.training.state import State
from tests.formats import SAMPLES

TRAINING = (
    *("width=64", "laps=2", "trial_games=8", "rules.max_moves=30", "workers=1"),
    *("method.samples=2000", "method.games=16", "method.shards=1", "method.batch=256"),
)
MINE = """\
def pick(position, lean=0):
    def room(column):
        return position.board[column::7].count("0") + lean * column

    return max(position.legal_columns, key=room)
"""
SWEEP = (
    *("run", "-m", "name=leaning", "candidate=python", "candidate.target=mine.py:pick"),
    *("candidate.args.lean=0,0.5", "baseline=random", "seeds.start=fresh", "seeds.games=12"),
    *("gate=better_adjusted", "luck_adjust=true"),
)
LABORATORY = (
    *("candidate=rollout", "candidate.tapes=7", "seeds.games=4", "rules.max_moves=30"),
    *("audit.judge.tapes=14", "audit.judge.horizon=2", "candidate.horizon=1,2", "workers=1"),
)
AUDIT = ("audit", "-m", "name=judged", *LABORATORY, "audit.positions=24")
TUNING = ("tune", "name=tuned", *LABORATORY, "audit.positions=32", "tune.budget=20")


def first_lap():
    job = KIND.load(Request(None, TRAINING))
    with Workspace(job.site, Observer()) as workspace, closing(KIND.work(job, workspace)) as laps:
        return next(laps)


def thin(training):
    """Most weights become 0 and the checkpoint is deflated, or it would take 6 MB."""
    state = State.read(checkpoint := training.folder / CHECKPOINT)
    [learner] = state.learners
    table = learner.weights[: ROWS * learner.width].reshape(ROWS, -1)
    table[np.arange(ROWS) % 97 > 0] = 0
    state.learners = [Learner(learner.weights)]
    state.incumbent = [state.learners[0].network()]
    with checkpoint.open("wb") as file:
        state.write(file)
    np.savez_compressed(checkpoint, **dict(np.load(checkpoint)))
    recipe = load_model(str(training.model)).recipe
    Training.keep(training.folder, Model(state.incumbent, recipe), {}, None)


def pack_mlflow(results):
    """Its empty tables would take 1 MB, and its artifacts are copies of the other files."""
    database = results / "mlflow.db"
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("VACUUM")
    (results / "mlflow.db.gz").write_bytes(gzip.compress(database.read_bytes(), mtime=0))
    database.unlink()
    shutil.rmtree(results / "mlartifacts")


def fill(results):
    thin(training := first_lap())
    run_experiment(
        *("candidate=learned", "baseline=centre", "seeds.games=4", "tracking.enabled=false"),
        f"candidate.model={training.model}",
        name="sample",
        gate={"name": "sample", "conditions": ["paired.lower > 0"]},
    )
    Ledger(results).record_played(SeedBlock(16, 4), "a look")
    Ledger(results).hand_out(8, "kept for later")
    Path("mine.py").write_text(MINE)
    for words in (SWEEP, AUDIT, TUNING):
        assert cli.main([*words, "tracking.enabled=false"]) == 0
    assert cli.main(["sync"]) == 0
    pack_mlflow(results)


def main(number):
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        results = Path("results").resolve()
        results.mkdir()
        fill(results)
        left_out = shutil.ignore_patterns(".*", "*.lock", "unfinished")
        shutil.copytree(results, SAMPLES / number, ignore=left_out)


if __name__ == "__main__":
    main(sys.argv[1])
