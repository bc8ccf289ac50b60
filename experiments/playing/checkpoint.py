"""The moves of unfinished games, so that a kill costs seconds however long the games are.

Small batches would bound the loss too, but a rollout policy is up to half as fast in them.
A checkpoint only saves time: one that is lost or damaged changes no game.
"""

import zipfile
from collections import deque
from contextlib import suppress
from pathlib import Path

import numpy as np

from experiments.storage.rows import Rows, join, npz_bytes, select
from experiments.utils.files import replace_file


class Checkpoint:
    """Saves one arm's unfinished `games`, as `Batch.so_far` gives them, in the file at `path`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._noted: deque[Rows] = deque()
        self.games: Rows = {}

    def load(self, seeds: np.ndarray) -> None:
        """Read the saved games that have one of these `seeds`."""
        faults = (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile)
        with suppress(*faults), self._path.open("rb") as file:
            games = dict(np.load(file, allow_pickle=False))
            self.games = select(games, np.isin(games["seed"], seeds))

    def note(self, games: Rows) -> None:
        """Keep a batch's `games` for the next `save`. Any thread may call this."""
        self._noted.append(games)

    def save(self, finished: Rows | None) -> None:
        """Write what was noted, less the games that have now been stored."""
        newest_first = [self._noted.popleft() for _ in range(len(self._noted))][::-1]
        if not (newest_first or self.games):
            return
        games = join([*newest_first, *filter(None, [self.games])])
        seeds, latest = np.unique(games["seed"], return_index=True)
        latest = latest[~np.isin(seeds, finished["seed"])] if finished else latest
        self.games = select(games, latest) if len(latest) else {}
        with suppress(OSError):  # a full disk is the store's to report
            if not self.games:
                self._path.unlink()
            elif newest_first:
                replace_file(self._path, [npz_bytes(self.games)])
