"""Replays a source's games to make the table of their decisions, as a file or in memory."""

import os
import pickle
import secrets
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
from joblib import cpu_count
from pyarrow import csv, parquet

from drop7 import IllegalMove, Positions, Rules, SettingError
from drop7.replaying import replay
from drop7.rules import SIZE
from experiments.config.load import load_job
from experiments.config.schema import seed_text
from experiments.errors import RunError
from experiments.exporting.layout import REASONS, Layout, reason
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

ROW_GROUP = 1 << 16
_SUFFIXES = (".parquet", ".csv")


class Exported(NamedTuple):
    """What a finished file holds: so many `games` from a `first_seed`, `rows` and `columns`."""

    first_seed: str
    games: int
    rows: int
    columns: list[str]


def output_path(text: str | None, default: str) -> Path:
    """Return the path that `--out` gives as `text`, if a table can be written there.

    Only a file that is named may be replaced, so without a `text` the `default` must not exist.
    """
    if text is None and os.path.lexists(default):
        problem = f"is needed, since {default} exists; name that file to replace it"
        raise SettingError("--out", f"{problem}, or another")
    out = Path(os.path.expanduser(default if text is None else text)).absolute()  # noqa: PTH111 (this one never raises)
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


def export_file(
    source: Source, out: Path, workspace: Workspace, *, replace: bool, afterstates: bool = False
) -> Exported:
    """Write a `source`'s decisions to `out`, or else their `afterstates`.

    `out` appears only once it is whole, and takes another file's place only if `replace` is set.
    """
    as_csv = out.suffix.lower() == ".csv"
    draft = out.with_name(f".{secrets.token_hex(4)}-{out.name}.draft")
    out.parent.mkdir(parents=True, exist_ok=True)
    parts = 0
    reasons: set[str] = set()
    try:
        # Any part may add columns, so all wait in a file without a name, which no kill can leave.
        with TemporaryFile(dir=out.parent) as waiting:
            for part in decision_parts(source, workspace):
                pickle.dump(part, waiting)
                reasons |= part.keys() & REASONS
                parts += 1
            waiting.seek(0)
            layout = Layout(reasons, source.rules, afterstates, as_csv)
            tables = layout.tables(pickle.load(waiting) for _ in range(parts))
            with draft.open("wb") as file:
                rows, columns = _write_tables(tables, file, as_csv=as_csv)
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


def run_frame(run: Run, arm: str, values: bool, afterstates: bool = False) -> "pd.DataFrame":
    """Return the table of a `run`'s `arm`, as pandas would read it from a Parquet export."""
    with default_observer() as observer, Workspace(load_job().site, observer) as workspace:
        source = saved_games(run, arm, values, workspace)
        parts = list(decision_parts(source, workspace))
    reasons = {name for part in parts for name in REASONS if name in part}
    layout = Layout(reasons, source.rules, afterstates)
    return pa.concat_tables(layout.tables(parts)).to_pandas()


def _write_tables(
    tables: Iterable[pa.Table], file: BinaryIO, *, as_csv: bool
) -> tuple[int, list[str]]:
    """Write one or more `tables` to a `file` as one. Count its rows, and name its columns.

    Rows go in groups of a fixed size, so the file does not depend on how they were split.
    """
    tables = iter(tables)
    waiting, written = next(tables), 0
    make = csv.CSVWriter if as_csv else partial(parquet.ParquetWriter, write_page_checksum=True)
    with make(file, waiting.schema) as writer:
        for table in tables:
            waiting = pa.concat_tables([waiting, table])
            while len(waiting) > ROW_GROUP:
                writer.write_table(waiting[:ROW_GROUP].combine_chunks())
                waiting, written = waiting[ROW_GROUP:], written + ROW_GROUP
        writer.write_table(waiting.combine_chunks())
    return written + len(waiting), waiting.column_names


PART_ROWS = 1 << 16  # a part ends with the game that brings it to this many decisions
PART_SECONDS = 10.0  # or to this much work for each worker, so that progress shows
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
