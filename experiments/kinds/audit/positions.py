"""The positions that an audit judges: those of games, of a saved run, or of a table."""

import hashlib
import io
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from drop7 import IllegalMove, Positions, Rules, SettingError
from drop7.replaying import replay
from drop7.rules import SIZE
from drop7.streams import mix32
from drop7.tables import check_cells, numbers, whole_numbers
from drop7.tapes import Tapes
from experiments.config.schema import SEED_LIMIT, seed_text
from experiments.kinds.run.endings import played_under
from experiments.kinds.run.record import GAMES, Run
from experiments.storage.game_store import Rows, join, select
from experiments.storage.record import Damaged
from policies.keys import panel_keys

_COPY = re.compile(r"positions-[0-9a-f]{12}\.parquet")
_COUNTS = ("move", "moves_left")
_NUMBERS = ("disc", "countdown", "column", *_COUNTS, "censored", "points", "return")


class Sample(NamedTuple):
    """Positions, each with its place in a game.

    Attributes:
        packed: uint64[position, 4], as in `Positions`.
        seeds: uint32[position]: the game.
        moves: uint32[position], counted from 1. 0 if that is not known.
        left: int[position]: the moves to the game's end, this one included. 0 if not known.
        censored: bool[position]: whether that end was the cap on moves, and no loss.
        played: int[position]: the column that was played, or -1 if that is not known.
    """

    packed: np.ndarray
    seeds: np.ndarray
    moves: np.ndarray
    left: np.ndarray
    censored: np.ndarray
    played: np.ndarray

    def at(self, rows: np.ndarray | slice) -> "Sample":
        """Return the positions in these `rows`."""
        return Sample(*(np.ascontiguousarray(each[rows]) for each in self))

    def first(self, count: int) -> "Sample":
        """Return the first `count` positions, or all if there are fewer."""
        return self.at(slice(count))

    def last(self, moves: int | None) -> "Sample":
        """Return the positions of each game's last so many `moves`, or all for None."""
        if moves and not self.left.all():
            needs = "whole games, with the columns seed and move, or else a column moves_left"
            raise SettingError("audit.last", f"needs a table of {needs}")
        return self.at(self.left <= moves) if moves else self

    def shuffled(self) -> "Sample":
        """Put the positions in an order that is hashed from seed and move.

        So the first so many are an even sample of them all, and a larger sample holds a smaller.
        """
        moves = self.moves
        if not moves.all():
            moves = np.where(moves, moves, panel_keys(self.packed, 0))
        return self.at(np.argsort(mix32(mix32(self.seeds) + moves), kind="stable"))

    def columns(self) -> dict[str, Any]:
        """Lay the positions out as a table that `audit.table` takes. NaN is what is not known."""
        positions = Positions(self.packed)
        return {
            "seed": list(map(seed_text, self.seeds.tolist())),
            "move": self.moves if self.moves.all() else np.where(self.moves, self.moves, np.nan),
            "moves_left": self.left if self.left.all() else np.where(self.left, self.left, np.nan),
            "censored": self.censored.astype(np.int64),
            "board": positions.boards,
            "disc": positions.discs.astype(np.int64),
            "countdown": positions.countdowns.astype(np.int64),
        }

    def copy(self) -> tuple[str, bytes]:
        """Return the name and the content of a file from which `of_table` gives these again."""
        played = {"column": self.played} if (self.played >= 0).all() else {}
        content = parquet_file(self.columns() | played)
        return _copy_name(content), content


def parquet_file(columns: Mapping[str, Any]) -> bytes:
    """Return a table's `columns` as a Parquet file."""
    import pyarrow as pa
    from pyarrow import parquet

    file = io.BytesIO()
    parquet.write_table(pa.table(columns), file, compression="zstd")
    return file.getvalue()


def _copy_name(content: bytes) -> str:
    return f"positions-{hashlib.sha256(content).hexdigest()[:12]}.parquet"


def of_games(games: Rows, rules: Rules, tapes: Tapes) -> Sample:
    """Replay some `games`, and return the position before every move."""
    parts = (
        (
            move.positions.packed,
            games["seed"][move.games].astype(np.uint32),
            np.full(len(move.games), move.number, np.uint32),
            games["moves"][move.games].astype(np.int64) - move.number + 1,
            games["censored"][move.games].astype(bool),
            move.columns.astype(np.int64),
        )
        for move in replay(games["seed"], games["columns"], rules, tapes)
    )
    return Sample(*map(np.concatenate, zip(*parts, strict=True))).shuffled()


def of_run(run: Run, arm: str, most: int) -> Sample:
    """Return the positions of the first games of a saved `run`'s `arm`. No policy is built."""
    games = select(run.rows(with_columns=True)[arm], slice(most))
    try:
        if [*map(len, games["columns"])] != games["moves"].tolist():
            raise IllegalMove("a game lacks some of its moves")
        return of_games(games, *played_under(run))
    except (IllegalMove, UnicodeError) as error:
        raise Damaged(run.folder / GAMES, f"does not replay: {error}") from None


def of_table(file: str, rules: Rules, *, with_played: bool) -> Sample:
    """Read a Parquet or CSV `file`, or a folder of them; `with_played`, its `column` too."""
    from policies.learned.training.table_file import read_table  # which loads Arrow

    check, name = partial(_checked, with_played=with_played), Path(file).name
    rows = join(read_table(file, "audit.table", ("board", "seed"), _NUMBERS, check))
    if _COPY.fullmatch(name) and name != _copy_name(Path(file).expanduser().read_bytes()):
        raise SettingError("audit.table", f"{file} is damaged: it does not match its name's hash")
    seeds, moves, left = _seeds(rows["seed"]), rows["move"], rows["moves_left"]
    if (left < 0).any():
        left = np.where(left < 0, _moves_left(seeds, moves, rows["to_come"]), left)
    is_capped = (left > 0) & (moves + left - 1 == rules.max_moves)
    censored = np.where(np.isnan(rows["censored"]), is_capped, rows["censored"] != 0)
    sample = Sample(rows["packed"], seeds, moves.astype(np.uint32), left, censored, rows["column"])
    return sample.shuffled()


def _checked(table: dict[str, Any], with_played: bool) -> Rows:
    """Check some rows of a table, and fill in the columns that it may lack."""
    from policies.learned.training.decisions import playable_in, seeds_in

    count = len(positions := playable_in(table))
    seeds = seeds_in(table) if "seed" in table else [""] * count
    rows = {"packed": positions.packed, "seed": np.array(seeds, object)}
    found = {
        name: numbers(table, name) if name in table else np.full(count, np.nan)
        for name in (*_COUNTS, "censored", "points", "return")
    }
    for name in _COUNTS:
        counts = np.nan_to_num(found[name], nan=1)
        is_valid = (counts >= 1) & (counts < SEED_LIMIT) & (counts == np.floor(counts))
        check_cells(table, name, is_valid, "a whole number, counted from 1")
        rows[name] = np.nan_to_num(found[name]).astype(np.int64)
    rows["column"] = np.full(count, -1)
    if with_played:
        rows["column"] = whole_numbers(table, "column", 0, SIZE - 1)
        is_legal = positions.legal[np.arange(count), rows["column"]]
        check_cells(table, "column", is_legal, "a column that is not full, counted from 0")
    if "moves_left" not in table:
        rows["moves_left"] -= 1  # to be worked out
    return rows | {"censored": found["censored"], "to_come": found["return"] - found["points"]}


def _seeds(texts: np.ndarray) -> np.ndarray:
    """Read the games' seeds. If they have other names, number them; if none, each row is a game."""
    if not all(texts):
        return np.arange(len(texts), dtype=np.uint32)
    names, games = np.unique(texts.astype(str), return_inverse=True)
    with suppress(ValueError, OverflowError):
        seeds = [int(name.removesuffix(".0"), 0) for name in names.tolist()]
        return np.array(seeds, np.uint32)[games]
    return games.astype(np.uint32)


def _moves_left(seeds: np.ndarray, moves: np.ndarray, to_come: np.ndarray) -> np.ndarray:
    """Count the moves to the end of each game whose end a table has, and give 0 for the others.

    A table may have been filtered, so all its games' moves must be consecutive. It may have been
    cut, so no points may be `to_come` after a game's last; or, if it cannot say, none be missing
    before the first.
    """
    order = np.lexsort((moves, seeds))
    starts = np.flatnonzero(np.diff(seeds[order].astype(np.int64), prepend=-1))
    sizes = np.diff(starts, append=len(order))
    firsts, lasts = order[starts], order[starts + sizes - 1]
    left = np.repeat(starts + sizes, sizes) - np.arange(len(order))
    in_step = moves[order] + left == np.repeat(moves[lasts] + 1, sizes)
    has_end = np.where(np.isnan(to_come[lasts]), moves[firsts] == 1, to_come[lasts] == 0)
    has_end &= in_step.all() & moves.all() & (sizes > 1)
    return (left * np.repeat(has_end, sizes))[np.argsort(order)]
