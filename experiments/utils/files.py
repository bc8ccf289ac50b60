"""Writes files so that they survive a kill or a power cut."""

import os
from collections.abc import Iterable
from pathlib import Path


def replace_file(path: Path, pieces: Iterable[str | bytes]) -> None:
    """Write `pieces` so that a reader meets the old file or the new one. One writer at a time."""
    staged = path.with_name(f".{path.name}.draft")
    try:
        write_file(staged, pieces)
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def write_file(path: Path, pieces: Iterable[str | bytes]) -> None:
    """Write `pieces` to `path`, making its folder, and wait until they are on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("wb") as file:
            file.writelines(each.encode() if isinstance(each, str) else each for each in pieces)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        error.filename = error.filename or str(path)  # a failed write names no file
        raise
