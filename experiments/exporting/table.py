"""The columns of a table of decisions, and how it is written as Parquet or CSV."""

from collections.abc import Collection, Iterable
from functools import partial
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from drop7 import Positions
from drop7.notation import CELL_COUNT
from drop7.rules import SIZE
from experiments.config.schema import seed_text
from experiments.exporting.decisions import reason
from experiments.storage.rows import Rows

ROW_GROUP = 1 << 16
_ROW_ENDS = list(range(SIZE, CELL_COUNT, SIZE))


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


def write_tables(tables: Iterable[pa.Table], file: BinaryIO, *, as_csv: bool) -> list[str]:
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
