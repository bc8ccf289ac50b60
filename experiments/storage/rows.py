"""Finished games, held as columns so that no step of the harness handles them one by one."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from experiments.config.schema import Seeds

# A column of games.csv by name, an entry a game. `columns` holds digit strings, such as "3240".
Rows = dict[str, np.ndarray]

TALLIES = ("score", "moves", "censored", "rises", "board_clears", "clears", "reveals", "max_chain")


def join(parts: Sequence[Rows]) -> Rows:
    """Put the games of several `parts` one after another."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def select(rows: Rows, chosen: np.ndarray | slice) -> Rows:
    """Keep the `chosen` games."""
    return {name: column[chosen] for name, column in rows.items()}


def npz_bytes(rows: Rows) -> bytes:
    """Return the columns as a NumPy .npz archive."""
    archive = io.BytesIO()
    np.savez(archive, **dict[str, Any](rows))
    return archive.getvalue()


class ArmRows:
    """One arm's games in seed order, filled in as they arrive in any order."""

    def __init__(self, seeds: Seeds) -> None:
        self.seeds = seeds
        self.rows: Rows = {}
        self.done = np.zeros(seeds.games, bool)
        self.count = 0

    def add(self, rows: Rows) -> None:
        """Take the games that belong to this run. The first of a seed is the one that stays."""
        places = rows["seed"].astype(np.int64) - self.seeds.start
        wanted = (places >= 0) & (places < self.seeds.games)
        wanted[wanted] = ~self.done[places[wanted]]
        places = places[wanted]
        for name, column in rows.items():
            if name not in self.rows:
                self.rows[name] = np.zeros(self.seeds.games, column.dtype)
            self.rows[name][places] = column[wanted]
        self.done[places] = True
        self.count += len(places)

    def contradicted_by(self, rows: Rows) -> np.ndarray:
        """The seeds on which these games of the run differ, in more than time, from those held."""
        places = rows["seed"].astype(np.int64) - self.seeds.start
        differs = np.zeros(len(places), bool)
        for name in (rows.keys() & self.rows.keys()) - {"seconds"}:
            differs |= self.rows[name][places] != rows[name]
        return rows["seed"][differs & self.done[places]]

    def missing_seeds(self) -> np.ndarray:
        """Return the seeds that have no game yet."""
        return (np.flatnonzero(~self.done) + self.seeds.start).astype(np.uint32)

    def unbroken(self) -> int:
        """How many games there are before the first missing one."""
        return self.count if self.count == len(self.done) else int(self.done.argmin())
