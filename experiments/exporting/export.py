"""Replays a source's games to make the table of their decisions, as a file or in memory."""

import os
import pickle
import secrets
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
from joblib import cpu_count
from pyarrow import csv, parquet

from drop7 import IllegalMove, Positions, Rules, SettingError
from drop7.notation import CELL_COUNT
from drop7.replaying import replay
from drop7.rules import SIZE
from experiments.config.load import load_job
from experiments.config.schema import seed_text
from experiments.errors import RunError
from experiments.exporting.sources import Source, saved_games
from experiments.kinds.run.record import GAMES, Run
from experiments.playing.batch import warm_up
from experiments.playing.observer import default_observer
from experiments.playing.workspace import Workspace
from experiments.storage.fingerprint import user_code_parts
from experiments.storage.game_store import Rows, join, select
from policies import Policy, PolicySettings

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_FILE = "decisions.parquet"
ROW_GROUP = 1 << 16
_SUFFIXES = (".parquet", ".csv")
_ROW_ENDS = list(range(SIZE, CELL_COUNT, SIZE))


class Exported(NamedTuple):
    """What a finished file holds: so many `games` from a `first_seed`, `rows` and `columns`."""

    first_seed: str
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
    if out.name == GAMES and os.path.isfile(out.with_name(Run.SUMMARY)):  # noqa: PTH113
        raise SettingError("--out", f"{out} is a run's own record; choose another name")
    nearest = next(filter(os.path.exists, out.parents))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise SettingError("--out", f"{nearest} is not a folder that can be written to")
    return out


def export_file(source: Source, out: Path, workspace: Workspace, *, replace: bool) -> Exported:
    """Write a `source`'s decisions to `out`.

    `out` appears only once it is whole, and takes another file's place only if `replace` is set.
    """
    as_csv = out.suffix.lower() == ".csv"
    draft = out.with_name(f".{secrets.token_hex(4)}-{out.name}.draft")
    out.parent.mkdir(parents=True, exist_ok=True)
    parts = rows = 0
    reasons: set[str] = set()
    try:
        # Any part may add columns, so all wait in a file without a name, which no kill can leave.
        with TemporaryFile(dir=out.parent) as waiting:
            for part in decision_parts(source, workspace):
                pickle.dump(part, waiting)
                reasons |= part.keys() & REASONS
                parts, rows = parts + 1, rows + len(part["move"])
            waiting.seek(0)
            tables = (as_table(pickle.load(waiting), reasons, as_csv=as_csv) for _ in range(parts))
            with draft.open("wb") as file:
                columns = _write_tables(tables, file, as_csv=as_csv)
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
    return Exported(seed_text(source.seeds.start), source.seeds.games, rows, columns)


def run_frame(run: Run, arm: str, values: bool) -> "pd.DataFrame":
    """Return the decisions of a `run`'s `arm`, as pandas would read them from a Parquet export."""
    with default_observer() as observer, Workspace(load_job().site, observer) as workspace:
        parts = list(decision_parts(saved_games(run, arm, values, workspace), workspace))
    reasons = {name for part in parts for name in REASONS if name in part}
    return pa.concat_tables([as_table(part, reasons) for part in parts]).to_pandas()


def as_table(part: Rows, reasons: Collection[str], *, as_csv: bool = False) -> pa.Table:
    """Lay out a `part` of `decision_parts`, with columns for these `reasons`.

    A CSV file has no types, so there a board has slashes between its rows. Readers would take its
    bare digits for a number.
    """
    positions = Positions(part["positions"])
    seeds, games = np.unique(part["seed"], return_inverse=True)
    characters = positions.cells + ord("0")
    if as_csv:
        characters = np.insert(characters.reshape(-1, CELL_COUNT), _ROW_ENDS, ord("/"), axis=1)
    characters = np.ascontiguousarray(characters).reshape(len(positions), -1)
    boards = characters.view(f"S{characters.shape[1]}").ravel()
    columns = {
        "seed": pa.array(list(map(seed_text, seeds.tolist()))).take(games),
        "move": part["move"],
        "board": pa.array(boards).cast(pa.string()),
        "disc": positions.discs.astype(np.int64),
        "countdown": positions.countdowns.astype(np.int64),
        "column": part["column"].astype(np.int64),
        "points": part["points"],
        "return": part["return"],
    }
    if "values" in reasons:
        values = reason(part, "values")
        columns |= {f"value_{n}": pa.array(values[:, n], from_pandas=True) for n in range(SIZE)}
    if "tapes" in reasons:
        tapes = np.nan_to_num(reason(part, "tapes")).astype(np.int64)
        columns |= {f"tapes_{n}": tapes[:, n] for n in range(SIZE)}
    return pa.table(columns)


def _write_tables(tables: Iterable[pa.Table], file: BinaryIO, *, as_csv: bool) -> list[str]:
    """Write one or more `tables` to a `file` as a single table, and return its columns' names.

    Rows go in groups of a fixed size, so the file does not depend on how they were split.
    """
    tables = iter(tables)
    waiting = next(tables)
    make = csv.CSVWriter if as_csv else partial(parquet.ParquetWriter, write_page_checksum=True)
    with make(file, waiting.schema) as writer:
        for table in tables:
            waiting = pa.concat_tables([waiting, table])
            while len(waiting) > ROW_GROUP:
                writer.write_table(waiting[:ROW_GROUP].combine_chunks())
                waiting = waiting[ROW_GROUP:]
        writer.write_table(waiting.combine_chunks())
    return waiting.column_names


PART_ROWS = 1 << 16  # a part ends with the game that brings it to this many decisions
PART_SECONDS = 10.0  # or to this much work for each worker, so that progress shows
REASONS = ("values", "tapes")
_TASK_ROWS, _TASK_SECONDS = 4096, 1.0
_CLUSTER_WORKERS = 64  # assumed, if `workers` does not say
_WITHOUT_VALUES = "--no-values, or values=False in Python, exports the games without asking it"


def decision_parts(source: Source, workspace: Workspace) -> Iterator[Rows]:
    """Yield the decisions of a `source`'s games, whole games at a time.

    A part has an entry for each decision, by seed and then by move. Its keys are `seed`, `move`,
    `positions` (packed), `column`, `points`, `return`, and those of the `REASONS` that were given.
    """
    decider = _Decider(source.policy, source.rules) if source.policy else None
    site, done, total = workspace.site, 0, source.seeds.games
    workers = site.workers or (_CLUSTER_WORKERS if site.backend.address else cpu_count())
    for block in source.games:
        moves = np.array([len(columns) for columns in block["columns"]])
        seconds = block["seconds"] / workers if decider else 0
        shares = np.maximum(moves / PART_ROWS, seconds / PART_SECONDS)
        numbers = (np.cumsum(shares) - shares).astype(np.int64)
        for number in np.unique(numbers):
            games = select(block, numbers == number)
            part = _replayed(games, source)
            if decider:
                tasks = max(workers, games["seconds"].sum() / _TASK_SECONDS)
                part |= _reasons(part, decider, tasks, workspace)
            done += len(games["seed"])
            workspace.observer.progress(done / total, f"exported {done:,}/{total:,} games")
            yield part


def _replayed(games: Rows, source: Source) -> Rows:
    failure = "the games do not replay as they were saved"
    try:
        moves = [
            {
                "seed": games["seed"][move.games],
                "move": np.full(len(move.games), move.number),
                "positions": move.positions.packed,
                "column": move.columns,
                "points": move.made.points.astype(np.int64),
            }
            for move in replay(games["seed"], games["columns"], source.rules, source.tapes)
        ]
    except (IllegalMove, UnicodeError) as error:
        raise RunError(f"{failure}: {error}") from None
    if not all(games["columns"]):
        raise RunError(f"{failure}: one has no moves")
    part = join(moves)
    part = select(part, np.argsort(part["seed"], kind="stable"))
    game = np.searchsorted(games["seed"], part["seed"])
    scores = np.add.reduceat(part["points"], np.flatnonzero(part["move"] == 1))
    if (wrong := np.flatnonzero(scores != games["score"])).size:
        seed, score = seed_text(games["seed"][wrong[0]]), games["score"][wrong[0]]
        raise RunError(f"{failure}: seed {seed} scores {scores[wrong[0]]:,}, not {score:,}")
    return part | {"return": scores.cumsum()[game] - part["points"].cumsum() + part["points"]}


def _reasons(part: Rows, decider: "_Decider", tasks: float, workspace: Workspace) -> Rows:
    """Ask the policy about a `part` in about so many `tasks`, and check that it still agrees."""
    packed, is_users = part["positions"], bool(user_code_parts(decider.settings))
    count = min(len(packed), int(max(tasks, len(packed) / _TASK_ROWS)))
    decided = workspace.map(
        decider,
        np.array_split(packed, count),
        activity="valued positions",
        warm_up=lambda: is_users or decider.policy,
        has_user_code=is_users,
    )
    columns = np.concatenate([rows["column"] for rows in decided])
    if (changed := np.flatnonzero(columns != part["column"])).size:
        row = changed[0]
        raise RunError(
            f"at seed {seed_text(part['seed'][row])}, move {part['move'][row]}, the policy now "
            f"chooses column {columns[row]}, and it played {part['column'][row]}. Its code has "
            f"changed or is not pure; {_WITHOUT_VALUES}"
        )
    given = (name for name in REASONS if any(name in rows for rows in decided))
    return {name: np.concatenate([reason(rows, name) for rows in decided]) for name in given}


def reason(rows: Rows, name: str) -> np.ndarray:
    """Return one of the `REASONS` of some `rows`, as [decision, column]: NaN if they lack it."""
    return rows[name] if name in rows else np.full((len(rows["column"]), SIZE), np.nan)


class _Decider:
    """Gives a policy's columns and reasons for packed positions. Each process builds its own."""

    def __init__(self, settings: PolicySettings, rules: Rules) -> None:
        self.settings, self._rules = settings, rules

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return _Decider, (self.settings, self._rules)

    @cached_property
    def policy(self) -> Policy:
        policy = self.settings.build(self._rules)
        warm_up(self.settings, policy)
        return policy

    def __call__(self, packed: np.ndarray) -> Rows:
        decision = self.policy.decide(Positions(packed.copy()), reasons=True)
        rows = {"column": np.asarray(decision.columns)}
        for name in decision.reasons.keys() & REASONS:
            rows[name] = np.asarray(decision.reasons[name], np.float64)
            if rows[name].shape != (len(packed), SIZE):
                raise RunError(f"the policy's reason {name!r} is not a table [position, column]")
        return rows
