"""Reads a Parquet or CSV file in pieces, as programs and spreadsheets save them."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from drop7.tables import TableError

ROWS_AT_ONCE = 1 << 15
_DELIMITERS = ",;\t|"
_HEADER_LINES = 50  # the header must be among this many first lines
_DECIMAL_COMMA = re.compile(r"\s*[+-]?\d+,\d+([eE][+-]?\d+)?\s*")
_MAYBE_THOUSANDS = re.compile(r"\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*")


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


def read_pieces(path: Path, wanted: Collection[str], landmark: str) -> Iterator[Piece]:
    """Yield the `wanted` columns of the table at `path`. Its header must name the `landmark`.

    Raises:
        ValueError: The file is not such a table.
        OSError: It cannot be read.
    """
    with path.open("rb") as file:
        is_parquet = file.read(4) == b"PAR1" or path.suffix.lower() == ".parquet"
    if is_parquet:
        yield from _parquet_pieces(path, wanted)
        return
    try:
        with path.open(encoding="utf-8-sig", newline="") as text:
            yield from _csv_pieces(text, wanted, landmark)
    except UnicodeError:
        raise ValueError("is neither Parquet nor UTF-8 text; save it as CSV UTF-8") from None


def _places(header: Sequence[str], wanted: Collection[str]) -> dict[str, int]:
    names = [re.sub(r"[\s-]+", "_", name.strip().lower()) for name in header]
    for name in wanted:
        if names.count(name) > 1:
            raise ValueError(f"has {names.count(name)} columns named {name}")
    return {name: place for place, name in enumerate(names) if name in wanted}


def _parquet_pieces(path: Path, wanted: Collection[str]) -> Iterator[Piece]:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            places, first = _places(file.schema_arrow.names, wanted), 0
            for batch in file.iter_batches(ROWS_AT_ONCE):
                cells = {
                    name: batch[at].to_numpy(zero_copy_only=False) for name, at in places.items()
                }
                yield Piece(cells, first)
                first += len(batch)
    except pa.ArrowException as error:
        raise ValueError(f"is not a whole Parquet file: {error}") from None


def _csv_pieces(text: TextIO, wanted: Collection[str], landmark: str) -> Iterator[Piece]:
    header, delimiter, skipped = _find_header(text, landmark)
    places, first = _places(header, wanted), 0
    rows = _rows(text, header, delimiter, skipped)
    while numbered := list(islice(rows, ROWS_AT_ONCE)):
        columns = {name: [row[place] for _, row in numbered] for name, place in places.items()}
        piece = Piece(columns, first, [line for line, _ in numbered])
        if delimiter != ",":
            _use_decimal_points(piece, refuse_points=delimiter == ";")
        yield piece
        first += len(numbered)


def _find_header(text: TextIO, landmark: str) -> tuple[list[str], str, int]:
    """Read past any title. Return the header's cells, its delimiter and its line's number."""
    for number, line in enumerate(islice(text, _HEADER_LINES), 1):
        for delimiter in _DELIMITERS:
            (cells,) = csv.reader(
                [line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True
            )
            if len(cells) > 1 and landmark in (cell.strip().lower() for cell in cells):
                return cells, delimiter, number
    raise ValueError(f"has no header row with the column {landmark}")


def _rows(
    text: TextIO, header: list[str], delimiter: str, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with its line's number. Files that were joined may repeat their header."""
    reader, count = csv.reader(text, delimiter=delimiter, skipinitialspace=True), 0
    width = max(place for place, name in enumerate(header, 1) if name.strip())
    try:
        for row in reader:
            if row == header or not any(map(str.strip, row)):
                continue
            count, line = count + 1, skipped + reader.line_num
            place = f"row {count} (line {line})"
            if len(row) < width:
                raise ValueError(f"{place}, column {header[len(row)]}: the row ends before it")
            if any(map(str.strip, row[len(header) :])):
                raise ValueError(f"{place} has {len(row)} cells, and the header {len(header)}")
            yield line, row
    except csv.Error as error:
        raise ValueError(f"line {skipped + reader.line_num}: {error}") from None


def _use_decimal_points(piece: Piece, *, refuse_points: bool) -> None:
    """Read 1234,5 as 1234.5. Where commas may be decimal, 1.234 and 1,234 could mean two things."""
    for name, cells in piece.columns.items():
        for row, cell in enumerate(cells):
            if "," in cell or (refuse_points and "." in cell):
                if _MAYBE_THOUSANDS.fullmatch(cell):
                    problem = f"{cell!r} may have a thousands separator; save numbers without one"
                    raise ValueError(piece.explain(TableError(name, row, problem)))
                if _DECIMAL_COMMA.fullmatch(cell):
                    cells[row] = cell.replace(",", ".")
