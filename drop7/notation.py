"""Boards as text: the 49 cell codes in reading order."""

import re

from drop7.rules import SIZE

CELL_COUNT = SIZE * SIZE
OPENING = "8888888".rjust(CELL_COUNT, "0")


def parse_board(text: str) -> str:
    """Rows may be split by slashes, spaces or lines, and empty top rows may be left out."""
    rows = [row for row in re.split(r"[/\s]+", text) if row]
    if len(rows) == 1 and len(rows[0]) % SIZE == 0:
        rows = re.findall("." * SIZE, rows[0])
    if len(rows) > SIZE:
        raise ValueError(f"a board has at most {SIZE} rows, not {len(rows)}")
    for row in rows:
        if not re.fullmatch("[0-9]" * SIZE, row):
            raise ValueError(f"a row is {SIZE} digits (0 empty, 8 solid, 9 cracked), not {row!r}")
    board = "".join(rows).rjust(CELL_COUNT, "0")
    for cell, (upper, lower) in enumerate(zip(board, board[SIZE:], strict=False)):
        if upper != "0" and lower == "0":
            raise ValueError(
                f"the {upper} in column {cell % SIZE} at elevation {SIZE - cell // SIZE} "
                "has nothing under it"
            )
    return board


def format_board(board: str) -> str:
    """Rows split by slashes, without the empty top rows."""
    rows = re.findall("." * SIZE, board)
    return "/".join(row for row in rows if int(row)) or rows[-1]
