"""A table of text, which a page and the terminal can both show."""

from collections.abc import Sequence
from typing import NamedTuple


class DataTable(NamedTuple):
    headers: list[str]
    rows: list[list[str]]
    labels: int = 1  # the first so many columns are words, and the rest figures
    notes: Sequence[str] = ()
