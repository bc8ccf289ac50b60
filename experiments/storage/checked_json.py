"""Writes and reads audit.json, tune.json and study.json, which carry a hash of their contents."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from drop7.errors import SettingError, refuse_newer
from experiments.utils.nested import digest

FORMAT = 2  # format 1 has no hash


def as_checked_json(contents: Mapping[str, Any]) -> bytes:
    """Return the file that holds `contents`, with their hash under the key "check"."""
    plain = json.loads(json.dumps({"format": FORMAT, **contents}, allow_nan=False))
    return (json.dumps(plain | {"check": digest(plain)}, indent=1) + "\n").encode()


def read_checked_json(file: Path, oldest: int = 1) -> dict[str, Any]:
    """Return what `file` holds, or raise `SettingError` if it is damaged or from a newer drop7.

    Args:
        file: The file.
        oldest: The oldest format that a sound file in this place can have.
    """
    damaged = SettingError(str(file), "is damaged; delete it, and repeat the command that made it")
    try:
        contents = json.loads(file.read_bytes())
        version = int(contents["format"])
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        raise damaged from None
    refuse_newer("results_dir", file, version, FORMAT)
    check = contents.pop("check", None)
    if version < oldest or check != (digest(contents) if version > 1 else None):
        raise damaged
    return contents
