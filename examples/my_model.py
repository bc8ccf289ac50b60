"""A scikit-learn model as an evaluator. policy_iteration.py fits it, and saves it as model.pkl."""

import pickle
from pathlib import Path

import numpy as np

from drop7 import Positions
from policies import Evaluator

# For each pattern of a row's filled cells, the length of the unbroken run through each cell.
RUNS = np.array(
    [[len(run) for run in f"{row:07b}".split("0") for _ in run + "0"][:7] for row in range(128)]
)


def features(boards: Positions) -> np.ndarray:
    """Describe each board by counts, as float[board, feature]. The disc to drop is not used."""
    cells = boards.cells.astype(np.int16)  # 0 is empty, 1 to 7 are numbers, 8 and 9 are gray
    heights = (cells > 0).sum(axis=1, dtype=np.int16)
    # A disc pops when its number is the length of its row's run, or the height of its column.
    in_row = np.clip(cells - RUNS[(cells > 0) @ (64 >> np.arange(7))], -2, 3) + 2
    in_column = np.clip(cells - heights[:, None], -2, 3) + 2
    gray = np.pad(cells > 7, ((0, 0), (1, 1), (1, 1)))
    hits = gray[:, :-2, 1:-1] | gray[:, 2:, 1:-1] | gray[:, 1:-1, :-2] | gray[:, 1:-1, 2:]
    discs = np.where((cells > 0) & (cells < 8), 1 + in_row + 6 * in_column + 36 * hits, 0)
    danger = 5 * np.minimum(7 - heights, 4) + boards.countdowns[:, None] - 1
    return np.hstack([counts(cells, 10), counts(discs, 73), counts(danger, 25)], dtype=float)


def counts(codes: np.ndarray, kinds: int) -> np.ndarray:
    """Count how often each board has each code, from 0 to `kinds` - 1."""
    places = codes.reshape(len(codes), -1) + kinds * np.arange(len(codes))[:, None]
    return np.bincount(places.ravel(), minlength=kinds * len(codes)).reshape(-1, kinds)


class Fitted(Evaluator):
    """Predicts the points still to come with the model that lies beside this file."""

    death_value = 0.0

    def __init__(self) -> None:
        self.model = pickle.loads(Path(__file__).with_name("model.pkl").read_bytes())

    def values(self, boards: Positions) -> np.ndarray:
        # Rounded, since a matrix product's last bits depend on the batch, and they break ties.
        return self.model.predict(features(boards)).round()
