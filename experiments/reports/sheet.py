"""A table of text, which a page and the terminal can both show."""

from collections.abc import Sequence
from typing import NamedTuple

from experiments.terminal.console import make_console, make_table
from experiments.terminal.text import printable


class Sheet(NamedTuple):
    headers: list[str]
    rows: list[list[str]]
    labels: int = 1  # the first so many columns are words, and the rest figures
    notes: Sequence[str] = ()

    def show(self) -> None:
        table = make_table(*map(printable, self.headers), labels=self.labels)
        for row in self.rows:
            table.add_row(*map(printable, row))
        console = make_console()
        console.print(table)
        console.print(*map(printable, self.notes), "", sep="\n", style="dim")
