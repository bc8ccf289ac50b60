"""Rich consoles and tables, in one style."""

from typing import Literal

from rich import box
from rich.console import Console
from rich.table import Table

from experiments.reports.table import DataTable
from experiments.utils.text import printable

_PIPE_WIDTH = 200  # a file or a pipe has no edge to wrap at


def make_console(*, stderr: bool = False) -> Console:
    """Markup is off throughout, so a name such as `[red]` is only ever text."""
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    return console


def make_table(*headers: str, labels: int = 1) -> Table:
    """The first `labels` columns are words, and the rest figures."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        justify: Literal["left", "right"] = "left" if index < labels else "right"
        table.add_column(header, justify=justify, overflow="fold")
    return table


def show(sheet: DataTable) -> None:
    """Print a table of text, with its notes below it."""
    table = make_table(*map(printable, sheet.headers), labels=sheet.labels)
    for row in sheet.rows:
        table.add_row(*map(printable, row))
    console = make_console()
    console.print(table)
    console.print(*map(printable, sheet.notes), "", sep="\n", style="dim")
