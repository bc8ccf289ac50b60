"""Reads Parquet and CSV files in pieces, as programs and spreadsheets save them."""

import csv
import io
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import parquet

from drop7.errors import SettingError
from drop7.tables import TableError

T = TypeVar("T")
Check = Callable[[dict[str, Any]], T]

ROWS_AT_ONCE = 1 << 15
_DELIMITERS = ",;\t|"
_HEADER_LINES = 50  # the header must be among this many first lines
_LONGEST_LINE = 100_000  # in characters
_FRACTION = re.compile(r"[+-]?\d+([.,])\d+([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class Piece(NamedTuple):
    """Some rows of a table.

    Attributes:
        columns: The cells of each wanted column that the table has, by the name that was wanted.
        first: How many rows come before these.
        lines: The line of each row in a CSV file. Empty for Parquet.
    """

    columns: dict[str, Any]
    first: int
    lines: Sequence[int] = ()

    def explain(self, error: TableError) -> str:
        """Say what `error` found in this piece, counting rows from 1 at the top of the table."""
        if error.row is None:
            return f"column {error.column} {error.problem}"
        line = f" (line {self.lines[error.row]})" if self.lines else ""
        return f"row {self.first + error.row + 1}{line}, column {error.column}: {error.problem}"


def read_table(
    file: str, setting: str, texts: Sequence[str], numbers: Sequence[str], check: Check[T]
) -> list[T]:
    """Read a Parquet or CSV `file`, or a folder of them, and return what `check` makes of it.

    Args:
        file: Its path, as the user gave it.
        setting: What gave it, which the `SettingError` of any fault names.
        texts: The wanted columns of text. A CSV's header is the line that names the first.
        numbers: The wanted columns of numbers.
        check: Is given the cells of some rows at a time, by column. It may raise `TableError`.
    """
    path, place = Path(os.path.expanduser(file)), file  # noqa: PTH111 (this one never raises)
    found = []
    try:
        for part, given in _parts(path).items():
            place = file if part == path else str(Path(file, part.relative_to(path)))
            for piece in _pieces(part, texts, numbers):
                rows = max(map(len, piece.columns.values()), default=0)
                columns = {name: [cell] * rows for name, cell in given.items()} | piece.columns
                try:
                    found.append(check(columns))
                except TableError as error:
                    raise ValueError(piece.explain(error)) from None
    except OSError as error:
        raise SettingError(setting, f"cannot read {place}: {error.strerror or error}") from None
    except ValueError as error:
        raise SettingError(setting, f"{place}: {error}") from None
    if not found:
        raise SettingError(setting, f"{file}: has no rows")
    return found


def _parts(path: Path) -> dict[Path, dict[str, str]]:
    """List the files of a table, in order: a folder's parts, or else the one file at `path`.

    Each comes with the columns that its place gives it, as the subfolder `disc=3` does.
    """
    if not path.is_dir():
        return {path: {}}
    found = (file.relative_to(path) for file in path.rglob("*") if not file.is_dir())
    parts = [file for file in found if not any(name[0] in "._" for name in file.parts)]
    parts.sort(key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))
    return {
        path / file: dict(re.findall(r"([^/=]+)=([^/]*)/", unquote(file.as_posix())))
        for file in parts
    }


def _pieces(path: Path, texts: Sequence[str], numbers: Sequence[str]) -> Iterator[Piece]:
    """Yield the wanted columns of one file, or raise `ValueError` if it is no such table."""
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1" or path.suffix.lower() == ".parquet"
    if is_parquet:
        yield from _parquet_pieces(path, [*texts, *numbers])
        return
    try:
        yield from _csv_pieces(path, texts, numbers)
    except UnicodeError:
        raise ValueError("is neither Parquet nor UTF-8 text; save it as CSV UTF-8") from None
    except csv.Error as error:
        raise ValueError(f"is not a CSV file: {error}") from None


def _places(header: Sequence[str], wanted: Collection[str]) -> dict[str, int]:
    names = [re.sub(r"[\s-]+", "_", name.strip().lower()) for name in header]
    for name in wanted:
        if names.count(name) > 1:
            raise ValueError(f"has {names.count(name)} columns named {name}")
    return {name: place for place, name in enumerate(names) if name in wanted}


def _parquet_pieces(path: Path, wanted: Collection[str]) -> Iterator[Piece]:
    try:
        with parquet.ParquetFile(path, page_checksum_verification=True) as file:
            places, first = _places(file.schema_arrow.names, wanted), 0
            for batch in file.iter_batches(ROWS_AT_ONCE, use_threads=False):
                cells = {
                    name: batch[at].to_numpy(zero_copy_only=False) for name, at in places.items()
                }
                yield Piece(cells, first)
                first += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"is not a whole Parquet file: {' '.join(str(error).split())}") from None


class _Text(io.TextIOWrapper):
    """The text of a file, which may be compressed. A line without end cannot fill the memory."""

    def __init__(self, path: Path) -> None:
        super().__init__(pa.input_stream(path), encoding="utf-8-sig")

    def __next__(self) -> str:  # type: ignore[override]
        if not (line := self.readline(_LONGEST_LINE)):
            raise StopIteration
        if len(line) == _LONGEST_LINE:
            raise ValueError(f"is not a table: it has a line of over {_LONGEST_LINE:,} characters")
        return line


def _csv_pieces(path: Path, texts: Sequence[str], numbers: Sequence[str]) -> Iterator[Piece]:
    header, delimiter, skipped = _find_header(path, texts[0])
    places, first = _places(header, [*texts, *numbers]), 0
    width = max(place for place, name in enumerate(header, 1) if name.strip())
    decimal_marks: set[tuple[str, str]] = set()
    for rows in _rows(path, delimiter, skipped, len(header)):
        cells = rows.fillna("")
        # Files that were joined may repeat their header.
        is_header = (cells.iloc[:, :-1] == header).all(axis=1)
        is_kept = ~is_header.to_numpy() & [
            bool("".join(row).strip()) for row in cells.to_numpy().tolist()
        ]
        rows, cells = rows[is_kept], cells[is_kept]
        columns = {name: list(map(str.strip, cells[place])) for name, place in places.items()}
        piece = Piece(columns, first, (rows.index + skipped + 1).tolist())
        for row in rows[width - 1].isna().to_numpy().nonzero()[0][:1]:
            missing = header[rows.iloc[row].count()]
            raise ValueError(piece.explain(TableError(missing, row, "the row ends before it")))
        for row in cells[len(header)].map(str.strip).to_numpy().nonzero()[0][:1]:
            problem = "more cells follow it than the header has"
            raise ValueError(piece.explain(TableError(header[-1], row, problem)))
        if delimiter != ",":
            _use_decimal_points(piece, numbers, decimal_marks, delimiter)
        if len(rows):
            yield piece
        first += len(rows)


def _find_header(path: Path, landmark: str) -> tuple[list[str], str, int]:
    """Read past any title. Return the header's cells, its delimiter and the lines above it."""
    with _Text(path) as text:
        for above, line in enumerate(islice(text, _HEADER_LINES)):
            for delimiter in _DELIMITERS:
                (cells,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
                if len(cells) > 1 and landmark in (cell.strip().lower() for cell in cells):
                    return cells, delimiter, above
    raise ValueError(f"has no header row with the column {landmark}")


def _rows(path: Path, delimiter: str, skipped: int, width: int) -> Iterator[Any]:
    """Yield the lines from the header on, as frames of text.

    The cells that a short row lacks are NA. A last column joins those that go beyond `width`.
    """
    import pandas as pd

    with _Text(path) as text:
        for _ in range(skipped):
            next(text)
        yield from pd.read_csv(
            text,
            sep=delimiter,
            names=range(width + 1),
            dtype=object,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            on_bad_lines=lambda cells: [*cells[:width], "".join(cells[width:])],
            engine="python",  # the others cannot tell a missing cell from an empty one
            chunksize=ROWS_AT_ONCE,
        )


def _use_decimal_points(
    piece: Piece, numbers: Sequence[str], marks: set[tuple[str, str]], delimiter: str
) -> None:
    """Read 1234,5 as 1234.5, and add to the `marks`: each column with a decimal mark that it uses.

    A number such as 512,375 is a fraction, unless the file's sure fractions have the other mark.
    A last digit of 0, which programs seldom write, needs a sure fraction in its own column.
    """
    unsure = []
    for name in filter(piece.columns.__contains__, numbers):
        for row, cell in enumerate(cells := piece.columns[name]):
            if fraction := _FRACTION.fullmatch(cell):
                cells[row] = cell.replace(",", ".")
                if _MAYBE_THOUSANDS.fullmatch(cell):
                    unsure.append((name, row, cell, fraction[1]))
                else:
                    marks.add((name, fraction[1]))
    in_file = {mark for _, mark in marks}
    for name, row, cell, mark in unsure:
        is_settled = (name, mark) in marks or (mark == "." and delimiter != ";")
        if (in_file and mark not in in_file) or (cell.endswith("0") and not is_settled):
            problem = f"{cell!r} may have a thousands separator; save numbers without one"
            raise ValueError(piece.explain(TableError(name, row, problem)))
