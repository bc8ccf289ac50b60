"""The columns of an exported table, which has a row for each decision or for each afterstate."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

import drop7
from drop7.notation import CELL_COUNT
from drop7.rules import SIZE
from experiments.config.schema import seed_text
from experiments.storage.game_store import Rows, select

REASONS = ("values", "tapes")
_ROW_ENDS = list(range(SIZE, CELL_COUNT, SIZE))
_EXPANDED_AT_ONCE = 2048  # decisions, each of which has up to 49 afterstates


class Layout(NamedTuple):
    """How decisions become a table.

    Attributes:
        reasons: Those of the `REASONS` that the policy gave for any decision.
        rules: The rules of the games.
        afterstates: Whether each outcome of each legal column has a row, and not each decision.
        as_csv: A CSV file has no types, so there a board has slashes between its rows. Readers
            would take its bare digits for a number.
    """

    reasons: Collection[str]
    rules: drop7.Rules
    afterstates: bool = False
    as_csv: bool = False

    def tables(self, parts: Iterable[Rows]) -> Iterator[pa.Table]:
        """Lay out the `parts` that `decision_parts` gave, as one table or more for each."""
        for part in parts:
            if not self.afterstates:
                yield self._decisions(part)
                continue
            rows = np.arange(len(part["move"]))
            for start in rows[::_EXPANDED_AT_ONCE]:
                yield self._outcomes(select(part, rows[start : start + _EXPANDED_AT_ONCE]))

    def _decisions(self, part: Rows) -> pa.Table:
        positions = drop7.Positions(part["positions"])
        columns = {
            "seed": _seeds(part["seed"]),
            "move": part["move"],
            "board": self._boards(positions),
            "disc": positions.discs.astype(np.int64),
            "countdown": positions.countdowns.astype(np.int64),
            "column": part["column"].astype(np.int64),
            "points": part["points"],
            "return": part["return"],
        }
        if "values" in self.reasons:
            values = reason(part, "values")
            columns |= {f"value_{n}": pa.array(values[:, n], from_pandas=True) for n in range(SIZE)}
        if "tapes" in self.reasons:
            tapes = np.nan_to_num(reason(part, "tapes")).astype(np.int64)
            columns |= {f"tapes_{n}": tapes[:, n] for n in range(SIZE)}
        return pa.table(columns)

    def _outcomes(self, part: Rows) -> pa.Table:
        found = drop7.afterstates(drop7.Positions(part["positions"]), rules=self.rules)
        rows, moves = found.parents, (found.parents, found.columns)
        chosen = found.columns == part["column"][rows]
        if "values" in self.reasons:
            values = reason(part, "values")[moves]
        else:  # the game's return is one sample of the value of the column that was played
            values = np.where(chosen, part["return"][rows], np.nan)
        columns = {
            "seed": _seeds(part["seed"]).take(rows),
            "move": part["move"][rows],
            "column": found.columns,
            "chosen": chosen,
            "board": self._boards(found.boards),
            "countdown": found.boards.countdowns.astype(np.int64),
            "points": found.points,
            "over": found.over,
            "weight": found.weights,
            "target": pa.array(values - found.points, from_pandas=True),
        }
        if "tapes" in self.reasons:
            columns["tapes"] = np.nan_to_num(reason(part, "tapes")).astype(np.int64)[moves]
        return pa.table(columns)

    def _boards(self, positions: drop7.Positions) -> pa.Array:
        characters = positions.cells.reshape(-1, CELL_COUNT) + ord("0")
        if self.as_csv:
            characters = np.ascontiguousarray(np.insert(characters, _ROW_ENDS, ord("/"), axis=1))
        return pa.array(characters.view(f"S{characters.shape[1]}").ravel()).cast(pa.string())


def _seeds(seeds: np.ndarray) -> pa.Array:
    different, places = np.unique(seeds, return_inverse=True)
    return pa.array(list(map(seed_text, different.tolist()))).take(places)


def reason(rows: Rows, name: str) -> np.ndarray:
    """Return one of the `REASONS` of some `rows`, as [decision, column]: NaN if they lack it."""
    return rows[name] if name in rows else np.full((len(rows["column"]), SIZE), np.nan)
