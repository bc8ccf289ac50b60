"""A table of decisions, such as `drop7 export` writes, checked and held as arrays."""

import hashlib
import io
import re
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from drop7.errors import SettingError
from drop7.positions import Positions
from drop7.rules import SIZE
from drop7.tables import check_cells, column_of, is_blank, numbers
from policies.learned.training.table_file import read_table

_VALUES = tuple(f"value_{column}" for column in range(SIZE))
_TEXTS, _NUMBERS = ("board", "seed"), ("disc", "countdown", "column", "return", "tapes_0", *_VALUES)
_COPY = re.compile(r"table-[0-9a-f]{12}\.parquet")
_MOST_POINTS = 1e12
_LEAST_SCALE = 0.25  # values below this share of the returns are taken to be in other units
_LEARNED_SCALE = 100_000  # a learned value of a good board is above this, and a fair one far below
_MOST_OFF_SCALE = 0.05  # of the rows; games that escape from a bad board give about 0.01
_FEWEST_JUDGED = 20  # rows, for a game to be called off scale


class Decisions(NamedTuple):
    """The rows of a table. What the table does not give is NaN.

    Attributes:
        games: int64[row]: a number for each seed, from 0, in the order in which they first appear.
        positions: uint64[row, 4], packed.
        columns: float64[row]: the column played.
        returns: float64[row]: the points still to come, that move's included.
        values: float64[row, column]: the policy's value of each column.
        optional: bool[row]: whether its policy may have left the row without values. A move may
            be forced, and a rollout policy, whose rows have tapes, may not roll it out.
    """

    games: np.ndarray
    positions: np.ndarray
    columns: np.ndarray
    returns: np.ndarray
    values: np.ndarray
    optional: np.ndarray

    @property
    def values_are_points(self) -> bool:
        """Whether there are values, and they could be points to come, as fair search's are not."""
        rows = self.labelled("values")
        if not rows.any():
            return False
        typical = np.median(np.nanmax(self.values[rows], axis=1))
        return not typical < _LEAST_SCALE * np.median(self.returns[rows])  # True with no returns

    @property
    def mixes_scales(self) -> bool:
        """Whether some values are points to come, and others are far too small to be."""
        rows = self.labelled("values")
        best, games = np.nanmax(self.values[rows], axis=1), self.games[rows]
        if not len(best) or (high := np.quantile(best, 0.99)) < _LEARNED_SCALE:
            return False
        # A small value is right shortly before a game ends, but seldom long before.
        is_off = (best < 0.1 * high) & (self.returns[rows] > _LEAST_SCALE * high)
        off_scale, counts = np.bincount(games, is_off), np.bincount(games)
        is_off_game = (off_scale >= _FEWEST_JUDGED) & (off_scale > counts / 2)
        return bool(is_off.mean() > _MOST_OFF_SCALE or is_off_game.any())

    def labelled(self, target: str) -> np.ndarray:
        """Flag the rows that have this `target`: "values" or "return"."""
        return ~np.isnan(self.values).all(axis=1) if target == "values" else ~np.isnan(self.returns)

    @property
    def hash(self) -> str:
        """A hash of the rows, which is the same however they were saved."""
        found = hashlib.sha256()
        for array in (self.games, self.positions, self.columns, self.returns, self.values):
            found.update(np.nan_to_num(array, nan=-np.inf).data)
        return found.hexdigest()

    @property
    def copy_name(self) -> str:
        """The name of the table's copy in a training's folder."""
        return f"table-{self.hash[:12]}.parquet"

    def to_bytes(self) -> bytes:
        """Return a Parquet file that `read_decisions` reads as a table with the same hash."""
        positions, file = Positions(self.positions), io.BytesIO()
        columns = {"seed": self.games, "board": positions.boards}
        columns |= {"disc": positions.discs, "countdown": positions.countdowns}
        columns |= {"column": self.columns, "return": self.returns}
        columns |= dict(zip(_VALUES, self.values.T, strict=True))
        parquet.write_table(pa.table(columns), file, compression="zstd")
        return file.getvalue()


def read_decisions(file: str) -> Decisions:
    """Read a Parquet or CSV `file`, or a folder of them. A fault is a `SettingError` of `data`."""
    parts = read_table(file, "data", _TEXTS, _NUMBERS, partial(_checked, games={}))
    table = Decisions(*map(np.concatenate, zip(*parts, strict=True)))
    if _COPY.fullmatch(name := Path(file).name) and name != table.copy_name:
        raise SettingError("data", f"{file} is damaged: its rows do not match the hash in its name")
    return table


def seeds_in(table: dict[str, Any]) -> list[str]:
    """Return a `table`'s column `seed`, as texts that are equal for the rows of one game."""
    seeds = [str(seed).strip().lower() for seed in column_of(table, "seed").tolist()]
    check_cells(table, "seed", ~np.array(list(map(is_blank, seeds))), "the seed of the row's game")
    return seeds


def playable_in(table: dict[str, Any]) -> Positions:
    """Return a `table`'s positions, each of which must have a legal move."""
    positions = Positions.from_table(table)
    check_cells(table, "board", positions.legal_bits > 0, "a board with room for a disc")
    return positions


def _checked(table: dict[str, Any], games: dict[str, int]) -> Decisions:
    """Check some rows. `games` numbers the seeds that were met so far, and gains the new ones."""
    seeds, positions = seeds_in(table), playable_in(table)
    legal, rows = positions.legal, np.arange(len(positions))
    columns, returns = np.full((2, len(rows)), np.nan)
    values = np.full(legal.shape, np.nan)
    if "column" in table:
        columns = numbers(table, "column")
        is_given = ~np.isnan(columns)
        is_valid = np.isin(columns, range(SIZE)) | ~is_given
        check_cells(table, "column", is_valid, f"a whole number from 0 to {SIZE - 1}")
        is_legal = legal[rows, np.nan_to_num(columns).astype(np.int64)] | ~is_given
        check_cells(table, "column", is_legal, "a column that is not full")
    if has_values := bool(table.keys() & _VALUES):
        for column, name in enumerate(_VALUES):
            found = numbers(table, name)
            check_cells(table, name, ~(np.abs(found) > _MOST_POINTS), "a value in points, or empty")
            values[:, column] = np.where(legal[:, column], found, np.nan)
    if "return" in table or not has_values:
        returns = numbers(table, "return")
        is_valid = (returns >= 0) & (returns <= _MOST_POINTS)
        is_valid |= np.isnan(returns) & has_values  # the row has, or may have, only values
        check_cells(table, "return", is_valid, "the points still to come, 0 or more")
    numbered = np.array([games.setdefault(seed, len(games)) for seed in seeds], np.int64)
    optional = legal.sum(axis=1) == 1
    if "tapes_0" in table:
        optional |= ~np.isnan(numbers(table, "tapes_0"))
    return Decisions(numbered, positions.packed, columns, returns, values, optional)
