"""Defines the table of text that both the pages and the terminal show."""

from collections.abc import Sequence
from typing import NamedTuple


class DataTable(NamedTuple):
    """A table whose cells are already formatted as text.

    Attributes:
        headers: The name of each column.
        rows: The cells, row by row.
        labels: How many columns, from the left, hold words. The rest hold numbers.
        notes: Sentences that go below the table.
    """

    headers: list[str]
    rows: list[list[str]]
    labels: int = 1
    notes: Sequence[str] = ()
