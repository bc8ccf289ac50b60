"""Write a sample results_dir: half a training, and a gated run of its model."""

import shutil
import sys
from contextlib import closing

import numpy as np

from experiments import run_experiment
from experiments.gates import Ledger
from experiments.running.training.config import load_trainings
from experiments.running.training.folder import TrainingFolder
from experiments.seeds import SeedBlock
from policies.learned.shape import ROWS
from policies.learned.training.learner import Learner
from tests.formats import SAMPLES

TRAINING = (
    *("width=64", "laps=2", "trial_games=8", "rules.max_moves=30", "workers=1"),
    *("method.samples=2000", "method.games=16", "method.shards=1", "method.batch=256"),
)


def first_lap(folder):
    with closing(folder.train()) as reports:
        next(filter(None, reports))


def thin(folder):
    """Most weights become 0 and the checkpoint is deflated, or it would take 6 MB."""
    state = folder.trainer.state
    [learner] = state.learners
    table = learner.weights[: ROWS * learner.width].reshape(ROWS, -1)
    table[np.arange(ROWS) % 97 > 0] = 0
    state.learners = [Learner(learner.weights)]
    state.incumbent = [state.learners[0].network()]
    folder._write_checkpoint()
    checkpoint = folder.path / "checkpoint.npz"
    np.savez_compressed(checkpoint, **dict(np.load(checkpoint)))
    folder._write_results()


def main(number):
    results = SAMPLES / number
    results.mkdir()
    folder = TrainingFolder(load_trainings(None, TRAINING).variants[0], results)
    first_lap(folder)
    thin(folder)
    run_experiment(
        *("candidate=learned", "baseline=centre", "seeds.games=4", "tracking.enabled=false"),
        f"candidate.model={folder.model}",
        name="sample",
        gate={"name": "sample", "conditions": ["paired.lower > 0"]},
        results_dir=str(results),
    )
    Ledger(results).record_played(SeedBlock(16, 4), "a look")
    Ledger(results).hand_out(8, "kept for later")
    shutil.rmtree(results / ".drafts", ignore_errors=True)
    for lock in list(results.rglob("*.lock")):
        lock.unlink()


if __name__ == "__main__":
    main(sys.argv[1])
