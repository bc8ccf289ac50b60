"""Makes the table of a source's decisions: as a file, a part at a time, or whole in memory."""

import os
import pickle
import secrets
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from drop7 import SettingError
from experiments.errors import RunError
from experiments.exporting.decisions import REASONS, decision_parts
from experiments.exporting.sources import Source, saved_games
from experiments.exporting.table import as_table, write_tables
from experiments.kinds.run.record import Run

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_FILE = "decisions.parquet"
_SUFFIXES = (".parquet", ".csv")


class Exported(NamedTuple):
    """What a finished file holds: how many `games` and `rows`, and the names of its `columns`."""

    games: int
    rows: int
    columns: list[str]


def output_path(text: str | None) -> Path:
    """Return the path that `--out` gives as `text`, if a table can be written there.

    Only a file that is named may be replaced, so without a `text` the default must not exist.
    """
    if text is None and os.path.lexists(DEFAULT_FILE):
        problem = f"is needed, since {DEFAULT_FILE} exists; name that file to replace it"
        raise SettingError("--out", f"{problem}, or another")
    out = Path(os.path.expanduser(DEFAULT_FILE if text is None else text)).absolute()  # noqa: PTH111 (this one never raises)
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
    source: Source,
    out: Path,
    warn: Callable[[str], None],
    advanced: Callable[[int], None],
    *,
    replace: bool,
) -> Exported:
    """Write a `source`'s decisions to `out`, telling `advanced` how many games are done.

    `out` appears only once it is whole, and takes another file's place only if `replace` is set.
    """
    as_csv = out.suffix.lower() == ".csv"
    draft = out.with_name(f".{secrets.token_hex(4)}-{out.name}.draft")
    out.parent.mkdir(parents=True, exist_ok=True)
    parts = games = rows = 0
    reasons: set[str] = set()
    try:
        # Any part may add columns, so all wait in a file without a name, which no kill can leave.
        with TemporaryFile(dir=out.parent) as waiting:
            for part in decision_parts(source, warn):
                pickle.dump(part, waiting)
                reasons |= part.keys() & REASONS
                parts, rows = parts + 1, rows + len(part["move"])
                advanced(games := games + int((part["move"] == 1).sum()))
            waiting.seek(0)
            tables = (as_table(pickle.load(waiting), reasons, as_csv=as_csv) for _ in range(parts))
            with draft.open("wb") as file:
                columns = write_tables(tables, file, as_csv=as_csv)
                file.flush()
                os.fsync(file.fileno())
        if not replace and out.exists():
            raise RunError(f"{out} was written meanwhile; name a file with --out")
        draft.replace(out)
    except OSError as error:
        error.filename = error.filename or str(out)  # a failed write names no file
        raise
    finally:
        draft.unlink(missing_ok=True)
    return Exported(games, rows, columns)


def run_frame(run: Run, arm: str, values: bool) -> "pd.DataFrame":
    """Return the decisions of a `run`'s `arm`, as pandas would read them from a Parquet export."""
    parts = list(decision_parts(saved_games(run, arm, values, (), warnings.warn), warnings.warn))
    reasons = {name for part in parts for name in REASONS if name in part}
    return pa.concat_tables([as_table(part, reasons) for part in parts]).to_pandas()
