"""Makes Rich consoles and tables, in one style."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from experiments.reports.table import DataTable
from experiments.utils.text import printable

VERDICT_STYLES = {"pass": "bold green", "fail": "bold red", "inconclusive": "bold yellow"}
_PIPE_WIDTH = 200  # a file or a pipe has no edge to wrap at


def make_console(*, stderr: bool = False) -> Console:
    """Make a console with markup off, so that a name such as `[red]` is only ever text."""
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    return console


def make_table(*headers: str, labels: int = 1) -> Table:
    """Make an empty table. The first `labels` columns hold words, and the rest hold numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        table.add_column(header, justify="left" if index < labels else "right", overflow="fold")
    return table


def rich_table(source: DataTable) -> Table:
    """Convert a table for the terminal, without its notes. A row's closing verdict is coloured."""
    table = make_table(*map(printable, source.headers), labels=source.labels)
    for row in source.rows:
        *cells, last = map(printable, row)
        table.add_row(*cells, Text(last, VERDICT_STYLES.get(last.rstrip("*"), "")))
    return table


def print_table(table: DataTable) -> None:
    """Print a table, with its notes below it."""
    console = make_console()
    console.print(rich_table(table))
    console.print(*map(printable, table.notes), "", sep="\n", style="dim")
