"""Boards as text: the 49 cell codes in reading order."""

import re

from drop7.rules import SIZE

CELL_COUNT = SIZE * SIZE
OPENING = "8888888".rjust(CELL_COUNT, "0")
_ROW = f"a row is {SIZE} digits (0 empty, 8 solid, 9 cracked)"


def cell_name(cell: int) -> str:
    """Name a `cell` for a message: columns count from 0 on the left, elevations from 1 up."""
    return f"column {cell % SIZE} at elevation {SIZE - cell // SIZE}"


def parse_board(text: str) -> str:
    """Read a board from `text`, and return its 49 cell codes as a string.

    Rows may be split by slashes, spaces or lines, and empty top rows may be left out.

    Raises:
        ValueError: The text is not a board, or a disc has nothing under it.
    """
    rows = [row for row in re.split(r"[/\s]+", text) if row]
    if len(rows) == 1 and len(rows[0]) % SIZE == 0:
        rows = re.findall("." * SIZE, rows[0])
    if len(rows) > SIZE:
        raise ValueError(f"a board has at most {SIZE} rows, not {len(rows)}")
    for row in rows:
        if len(row) != SIZE:
            raise ValueError(f"{_ROW}, not {row!r}")
    board = "".join(rows).rjust(CELL_COUNT, "0")
    if stray := re.search("[^0-9]", board):
        raise ValueError(f"the {stray[0]!r} in {cell_name(stray.start())} is no disc: {_ROW}")
    for cell, (upper, lower) in enumerate(zip(board, board[SIZE:], strict=False)):
        if upper != "0" and lower == "0":
            raise ValueError(f"the {upper} in {cell_name(cell)} has nothing under it")
    return board


def format_board(board: str) -> str:
    """Write a `board` with slashes between its rows, and without the empty top rows."""
    rows = re.findall("." * SIZE, board)
    return "/".join(row for row in rows if int(row)) or rows[-1]
