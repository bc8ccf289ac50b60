"""Writes a run's folder, which appears whole or never."""

import json
import secrets
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from experiments.kinds.run.record import DamagedRun, Run, config_text, read_run, read_whole_run
from experiments.kinds.run.summary import Summary
from experiments.statistics.summary import ADJUSTED, is_counter
from experiments.storage.rows import TALLIES, Rows, select
from experiments.utils.files import staging_folder, write_file

_ROWS_PER_WRITE = 8192


def reopen(folder: Path, warn: Callable[[str], None]) -> Run | None:
    """Return the run that an earlier try at a sweep saved here, or None if it must be written.

    A damaged one is first moved to `results_dir/damaged`, so that nothing is lost.
    """
    if not folder.exists():
        return None
    try:
        return read_whole_run(folder)
    except DamagedRun as error:
        file = Path(error.setting).name
    aside = folder.parent.parent / "damaged" / f"{folder.name}-{secrets.token_hex(3)}"
    aside.parent.mkdir(exist_ok=True)
    try:
        folder.rename(aside)
    except FileNotFoundError:  # another command has just moved it
        return None
    warn(f"{folder.name} has a damaged {file}, and is made anew. The old folder is now {aside}")
    return None


def write_run(
    folder: Path,
    config: Mapping[str, Any],
    games: Mapping[str, Rows],
    summary: Summary,
    other_files: Mapping[str, bytes] = {},
) -> Run:
    """Write a run's folder. If another command has just written it, that one is returned.

    `other_files` holds the report and the files that the config names, by path within the folder.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Beside runs/ and not in it, so that nothing which lists runs can meet half of one.
    with staging_folder(folder.parent.parent) as staged:
        write_file(staged / "config.yaml", [config_text(config)])
        write_file(staged / "games.csv", _csv(games))
        write_file(staged / "summary.json", [summary_text(summary)])
        for name, content in other_files.items():
            write_file(staged / name, [content])
        try:
            staged.rename(folder)  # fails if a run is there, so none is ever replaced
        except OSError:
            if not (folder / "summary.json").exists():
                raise
    return read_run(folder)


def summary_text(summary: Summary) -> str:
    """Return the text of summary.json."""
    return json.dumps(summary, indent=2, allow_nan=False) + "\n"


def _csv(games: Mapping[str, Rows]) -> Iterator[str]:
    """No cell is a user's text or needs quoting, so one format string writes a row."""
    names = (name for rows in games.values() for name in rows if is_counter(name))
    adjusted = [ADJUSTED] if ADJUSTED in games["candidate"] else []
    counters = [*adjusted, *dict.fromkeys(names)]
    yield ",".join(("arm", "seed", *TALLIES, "seconds", "columns", *counters)) + "\n"
    for arm, rows in games.items():
        counted = [name for name in counters if name in rows]
        cells = [arm, "0x%08x", *["%d"] * len(TALLIES), "%.6f", "%s"]
        line = ",".join(cells + ["%d" if name in rows else "" for name in counters]) + "\n"
        for first in range(0, len(rows["seed"]), _ROWS_PER_WRITE):
            part = select(rows, slice(first, first + _ROWS_PER_WRITE))
            values = [part[name].tolist() for name in ("seed", *TALLIES, "seconds")]
            values += [_spaced(part["columns"]), *(part[name].tolist() for name in counted)]
            yield "".join(map(line.__mod__, zip(*values, strict=True)))


def _spaced(games: np.ndarray) -> list[str]:
    """A space between digits, for all games at once."""
    digits = np.frombuffer("\n".join(games.tolist()).encode(), np.uint8)
    spaced = np.full(2 * len(digits) - 1, ord(" "), np.uint8)
    spaced[::2] = digits
    return spaced.tobytes().decode().split(" \n ")
