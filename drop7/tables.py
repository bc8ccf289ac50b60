"""Reads the columns of a table, such as `drop7 export` writes, and names any cell that is wrong."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from drop7.notation import CELL_COUNT, parse_board
from drop7.rules import SIZE

_SEVEN_ROWS = re.compile("/".join([r"\d" * SIZE] * SIZE))  # a board in an exported CSV


class TableError(ValueError):
    """Raised for a table that cannot be used.

    Args:
        column: The name of the column at fault.
        row: The row at fault, counted from 0. None if the fault is the whole column's.
        problem: What is wrong.
    """

    def __init__(self, column: str, row: int | None, problem: str) -> None:
        super().__init__(column, row, problem)
        self.column, self.row, self.problem = column, row, problem

    def __str__(self) -> str:
        row = "" if self.row is None else f"row {self.row} (counted from 0), "
        return f"{row}column {self.column}: {self.problem}"


def column_of(table: Any, name: str) -> np.ndarray:
    """Return the column `name` of a `table`: a DataFrame, an Arrow table or a dictionary."""
    try:
        column = table[name]
    except KeyError:
        raise TableError(name, None, "is missing") from None
    return np.atleast_1d(np.asarray(column, None if hasattr(column, "dtype") else object))


def check_cells(table: Any, name: str, is_valid: np.ndarray, wanted: str) -> None:
    """Refuse the first cell of a `table`'s column `name` that `is_valid` does not flag."""
    if not is_valid.all():
        row = int(is_valid.argmin())
        (cell,) = column_of(table, name)[row : row + 1].tolist()
        shown = "empty" if is_blank(cell) else repr(cell)[:60]
        raise TableError(name, row, f"must be {wanted}, not {shown}")


def is_blank(cell: object) -> bool:
    """Whether a `cell` holds nothing, as any of NumPy, pandas, R and a CSV file would put it."""
    return str(cell).strip().lower() in ("", "none", "nan", "<na>", "na", "null")


def numbers(table: Any, name: str) -> np.ndarray:
    """Return a `table`'s column `name` as float64, with NaN for an empty cell."""
    cells = column_of(table, name)
    if cells.dtype.kind in "iuf":
        return cells.astype(np.float64)
    return np.array(_each(cells, name, _number), np.float64)


def whole_numbers(table: Any, name: str, low: int, high: int) -> np.ndarray:
    """Return a `table`'s column `name`, whose numbers must be whole and from `low` to `high`."""
    found = numbers(table, name)
    is_valid = (low <= found) & (found <= high) & (found == np.floor(found))
    check_cells(table, name, is_valid, f"a whole number from {low} to {high}")
    return found.astype(np.int64)


def board_cells(table: Any) -> np.ndarray:
    """Return a `table`'s column `board` as uint8[position, row, column]."""
    boards = column_of(table, "board")
    texts = [str(board).strip() for board in boards.tolist()]
    if not any(text.isdecimal() and text[0] == "0" for text in texts):  # taken for numbers
        texts = [text.zfill(CELL_COUNT) if text.isdecimal() else text for text in texts]
    texts = [text.replace("/", "") if _SEVEN_ROWS.fullmatch(text) else text for text in texts]
    if set(map(len, texts)) <= {CELL_COUNT}:  # the usual case, checked all at once
        cells = _cells(texts)
        if (cells <= 9).all() and not ((cells[:, :-1] > 0) & (cells[:, 1:] == 0)).any():
            return cells
    return _cells(_each(np.array(texts, object), "board", _board))


def _cells(boards: list[str]) -> np.ndarray:
    digits = np.frombuffer("".join(boards).encode("ascii", "replace"), np.uint8)
    return (digits - ord("0")).reshape(-1, SIZE, SIZE)


def _each(cells: np.ndarray, name: str, read: Callable[[Any], Any]) -> list[Any]:
    found: list[Any] = []
    try:
        found.extend(map(read, cells.tolist()))
    except ValueError as error:
        raise TableError(name, len(found), str(error)) from None
    return found


def _number(cell: Any) -> float:
    if not isinstance(cell, bool):
        with suppress(ValueError, TypeError, OverflowError):
            return float(cell)
    if is_blank(cell):
        return np.nan
    raise ValueError(f"must be a plain number, not {cell!r:.60}")


def _board(text: str) -> str:
    if is_blank(text):
        raise ValueError(f"must be {CELL_COUNT} digits, not empty")
    if "e+" in text.lower():
        raise ValueError(f"{text!r:.60} was rounded as a number; read and save boards as text")
    if text.isdecimal() and len(text) % SIZE:
        raise ValueError(f"must be {CELL_COUNT} digits, not {len(text)}")
    return parse_board(text)
