"""A table of decisions, such as `drop7 export` writes, checked and held as arrays."""

import hashlib
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from drop7.errors import SettingError
from drop7.positions import Positions
from drop7.rules import SIZE
from drop7.tables import TableError, check_cells, column_of, is_blank, numbers, whole_numbers
from policies.learned.training.table_file import read_pieces

_VALUES = tuple(f"value_{column}" for column in range(SIZE))
_WANTED = ("seed", "board", "disc", "countdown", "column", "return", *_VALUES)
_MOST_POINTS = 1e12
_LEAST_SCALE = 0.25  # values below this share of the returns are taken to be in other units


class Decisions(NamedTuple):
    """The rows of a table. What the table does not give is NaN.

    Attributes:
        games: int64[row]: a number for each seed, from 0, in the order in which they first appear.
        positions: uint64[row, 4], packed.
        columns: float64[row]: the column played.
        returns: float64[row]: the points still to come, that move's included.
        values: float64[row, column]: the policy's value of each column.
    """

    games: np.ndarray
    positions: np.ndarray
    columns: np.ndarray
    returns: np.ndarray
    values: np.ndarray

    @property
    def values_are_points(self) -> bool:
        """Whether there are values, and they could be points to come, as fair search's are not."""
        rows = self.labelled("values")
        if not rows.any():
            return False
        typical = np.median(np.nanmax(self.values[rows], axis=1))
        return not typical < _LEAST_SCALE * np.median(self.returns[rows])  # True with no returns

    def labelled(self, target: str) -> np.ndarray:
        """Flag the rows that have this `target`: "values" or "return"."""
        return ~np.isnan(self.values).all(axis=1) if target == "values" else ~np.isnan(self.returns)

    @property
    def hash(self) -> str:
        """A hash of the rows, which is the same however they were saved."""
        found = hashlib.sha256()
        for array in self:
            found.update(np.nan_to_num(array, nan=-np.inf).data)
        return found.hexdigest()


def read_decisions(file: str) -> Decisions:
    """Read the table in a Parquet or CSV `file`, or raise `SettingError` for the setting `data`."""
    parts: list[Decisions] = []
    games: dict[str, int] = {}
    try:
        for piece in read_pieces(Path(os.path.expanduser(file)), _WANTED, "board"):  # noqa: PTH111
            try:
                parts.append(_checked(piece.columns, games))
            except TableError as error:
                raise ValueError(piece.explain(error)) from None
    except OSError as error:
        raise SettingError("data", f"cannot read {file}: {error.strerror or error}") from None
    except ValueError as error:
        raise SettingError("data", f"{file}: {error}") from None
    if not parts:
        raise SettingError("data", f"{file}: has no rows")
    return Decisions(*map(np.concatenate, zip(*parts, strict=True)))


def _checked(table: dict[str, Any], games: dict[str, int]) -> Decisions:
    """Check some rows. `games` numbers the seeds that were met so far, and gains the new ones."""
    seeds = [str(seed).strip().lower() for seed in column_of(table, "seed").tolist()]
    check_cells(table, "seed", ~np.array(list(map(is_blank, seeds))), "the seed of the row's game")
    positions = Positions.from_table(table)
    legal, rows = positions.legal, np.arange(len(positions))
    check_cells(table, "board", positions.legal_bits > 0, "a board with room for a disc")
    columns, returns = np.full((2, len(rows)), np.nan)
    values = np.full(legal.shape, np.nan)
    if "column" in table:
        played = whole_numbers(table, "column", 0, SIZE - 1)
        check_cells(table, "column", legal[rows, played], "a column that is not full")
        columns[:] = played
    if has_values := bool(table.keys() & _VALUES):
        for column, name in enumerate(_VALUES):
            found = numbers(table, name)
            check_cells(table, name, ~(np.abs(found) > _MOST_POINTS), "a value in points, or empty")
            values[:, column] = np.where(legal[:, column], found, np.nan)
    if "return" in table or not has_values:
        returns = numbers(table, "return")
        is_valid = (returns >= 0) & (returns <= _MOST_POINTS)
        check_cells(table, "return", is_valid, "the points still to come, 0 or more")
    numbered = np.array([games.setdefault(seed, len(games)) for seed in seeds], np.int64)
    return Decisions(numbered, positions.packed, columns, returns, values)
