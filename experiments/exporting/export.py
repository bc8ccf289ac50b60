"""Makes the table of a source's decisions: as a file, a part at a time, or whole in memory."""

import os
import secrets
import shutil
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
from filelock import FileLock, Timeout

from drop7 import SettingError
from experiments.errors import RunError
from experiments.exporting.decisions import REASONS, decision_parts
from experiments.exporting.sources import Source, saved_games
from experiments.exporting.table import as_table, write_tables
from experiments.storage.rows import Rows, npz_bytes
from experiments.storage.run_folder import Run
from experiments.utils.files import replace_file
from experiments.utils.hashing import digest

if TYPE_CHECKING:
    import pandas as pd

_SUFFIXES = (".parquet", ".csv")


class Exported(NamedTuple):
    """What a finished file holds: how many `games` and `rows`, and the names of its `columns`."""

    games: int
    rows: int
    columns: list[str]


def output_path(text: str) -> Path:
    """Return the path that `--out` gives as `text`, if a table can be written there."""
    out = Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 (this one never raises)
    if out.suffix.lower() not in _SUFFIXES:
        raise SettingError("--out", f"must end in {' or '.join(_SUFFIXES)}, not {out.name!r}")
    if os.path.isdir(out):  # noqa: PTH112
        raise SettingError("--out", f"{out} is a folder")
    if out.name == "games.csv" and os.path.isfile(out.with_name("summary.json")):  # noqa: PTH113
        raise SettingError("--out", f"{out} is a run's own record; choose another name")
    nearest = next(filter(os.path.exists, out.parents))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise SettingError("--out", f"{nearest} is not a folder that can be written to")
    return out


def export_file(
    source: Source, out: Path, warn: Callable[[str], None], advanced: Callable[[int], None]
) -> Exported:
    """Write a `source`'s decisions to `out`, telling `advanced` how many games are done.

    Parts are saved in a hidden folder beside `out`, from which the same export carries on. `out`
    itself is replaced only by a whole table.
    """
    folder = out.with_name(f".{out.name}.parts")
    key = digest(source.identity)[:16] if source.identity else secrets.token_hex(8)
    try:
        with FileLock(folder / "lock", timeout=0):
            files = _saved_parts(folder, key)
            done = int(files[-1].stem.partition("-")[2]) if files else 0
            for part in decision_parts(source, done, warn):
                done += int((part["move"] == 1).sum())
                files.append(folder / f"{key}-{done:010}.npz")
                replace_file(files[-1], [npz_bytes(part)])
                advanced(done)
            rows, columns = _join(files, folder / out.name)
            (folder / out.name).replace(out)
            shutil.rmtree(folder, ignore_errors=True)
    except Timeout:
        raise RunError(f"another command is already exporting to {out}") from None
    except (RunError, SettingError):
        if not any(folder.glob("*.npz")):  # there is nothing to carry on from
            shutil.rmtree(folder, ignore_errors=True)
        raise
    return Exported(done, rows, columns)


def run_frame(run: Run, arm: str, values: bool) -> "pd.DataFrame":
    """Return the decisions of a `run`'s `arm`, as pandas would read them from a Parquet export."""
    parts = list(decision_parts(saved_games(run, arm, values, (), warnings.warn), 0, warnings.warn))
    reasons = {name for part in parts for name in REASONS if name in part}
    return pa.concat_tables([as_table(part, reasons) for part in parts]).to_pandas()


def _saved_parts(folder: Path, key: str) -> list[Path]:
    """List this export's parts in order, and delete those of any other."""
    for file in folder.glob("*.npz"):
        if not file.name.startswith(key):
            file.unlink()
    return sorted(folder.glob("*.npz"))


def _join(files: list[Path], draft: Path) -> tuple[int, list[str]]:
    """Write the parts as one table. Return how many rows it has, and its columns."""
    reasons: set[str] = set()
    rows = 0
    for file in files:
        with np.load(file) as part:
            reasons |= {*part} & {*REASONS}
            rows += len(part["column"])
    with draft.open("wb") as stream:
        tables = (as_table(_load(file), reasons) for file in files)
        columns = write_tables(tables, stream, as_csv=draft.suffix.lower() == ".csv")
        stream.flush()
        os.fsync(stream.fileno())
    return rows, columns


def _load(file: Path) -> Rows:
    with np.load(file) as part:
        return dict(part)
