"""Reads a position from the command line, a file or standard input."""

import io
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TextIO

from drop7.errors import SettingError
from drop7.notation import cell_name
from drop7.position import Position
from drop7.waves.cascade import due_cells
from experiments.config.values import read_value

_MAX_CHARACTERS = 4096
_NAMED = re.compile(r"\b(disc|countdown)[\s=]+(\S+)")


def typed_position(words: list[str], settings: Mapping[str, str]) -> Position:
    """Return the position that a person gave, or raise `SettingError` if no game could reach it.

    Args:
        words: The board's rows, a file's name, or "-" for standard input. The disc and the
            countdown may follow the board, as they do when a position is printed.
        settings: The values of `disc=` and `countdown=`, if they were given that way.
    """
    text = _text(words)
    given = dict(_NAMED.findall(text)) | dict(settings)
    board = _NAMED.sub("", text)
    if not board.replace("/", "").strip():
        raise SettingError("board", "is missing; see drop7 explain --help")
    numbers = [read_value(int, given.get(name, 1), name) for name in ("disc", "countdown")]
    try:
        position = Position(board, *numbers)
        _check_at_rest(position)
    except SettingError:
        raise
    except ValueError as error:
        raise SettingError("board", str(error)) from None
    if "disc" not in given:
        raise SettingError("disc", "is needed: the disc to drop, as in disc=4")
    if "countdown" not in given:
        raise SettingError("countdown", "is needed: the drops to the next rise, as in countdown=5")
    return position


def typed_input() -> TextIO:
    """Return standard input, set to read a stray byte as a wrong character like any other."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    return sys.stdin


def _text(words: list[str]) -> str:
    if words == ["-"] or not (words or sys.stdin.isatty()):
        return typed_input().read(_MAX_CHARACTERS)
    if len(words) != 1:
        return " ".join(words)
    if not os.path.exists(words[0]):  # noqa: PTH110
        if not re.search(r"[0-9]{3}", words[0]) or re.search(r"\.[A-Za-z]+$", words[0]):
            raise SettingError(words[0] or "board", "is neither a board nor a file")
        return words[0]
    try:
        with Path(words[0]).open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MAX_CHARACTERS)
    except OSError as error:
        raise SettingError(words[0], f"cannot be read: {error.strerror}") from None


def _check_at_rest(position: Position) -> None:
    """Refuse a board that is full, or has a disc due to pop. Waves can leave any other."""
    for cell, line in due_cells(list(map(int, position.board))).items():
        disc = position.board[cell]
        match = (
            f"its row of discs is {disc} long" if line == "row" else f"its column is {disc} high"
        )
        raise ValueError(f"the {disc} in {cell_name(cell)} would have popped: {match}")
    if not position.legal_columns:
        raise ValueError("every column is full, so the game is over")
