"""Makes Rich consoles and tables, in one style."""

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from experiments.reports.view import Code, Table, View
from experiments.utils.text import printable

_TONES = {
    "pass": "bold green",
    "fail": "bold red",
    "inconclusive": "bold yellow",
    "note": "dim",
    "caveat": "yellow",
}
_MOST_STYLED = 200  # rows of a table, since Rich takes a millisecond over each
_PIPE_WIDTH = 200  # a file or a pipe has no edge to wrap at


def make_console(*, stderr: bool = False) -> Console:
    """Make a console with markup off, so that a name such as `[red]` is only ever text."""
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    return console


def make_table(*headers: str, labels: int = 1) -> RichTable:
    """Make an empty table. The first `labels` columns hold words, and the rest hold numbers."""
    table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        table.add_column(header, justify="left" if index < labels else "right", overflow="fold")
    return table


def rich_table(source: Table) -> RichTable:
    """Convert a table for the terminal, without its notes. A row's closing verdict is coloured."""
    table = make_table(*map(printable, source.headers), labels=source.labels)
    for row, tone in zip(source.rows, source.tones(), strict=True):
        *cells, last = map(printable, row)
        table.add_row(*cells, Text(last, _TONES.get(tone, "")))
    return table


def print_view(view: View, console: Console) -> None:
    """Print what every place shows of a `view`."""
    console.print(printable(view.name), style="bold", soft_wrap=True)
    is_apart = False  # from what went before, by an empty line
    for block in view.blocks():
        if isinstance(block, Table):
            if len(block.rows) > _MOST_STYLED:
                console.out(*[""] * (not is_apart), *block.lines(), sep="\n")
            else:
                console.print(*[""] * (not is_apart), rich_table(block), sep="\n")
            console.print(*map(printable, block.notes), "", sep="\n", style="dim")
        elif isinstance(block, Code):
            console.print(block.purpose, f"  {printable(block.text)}", sep="\n", soft_wrap=True)
        else:
            console.print(printable(block.text), style=_TONES.get(block.tone), soft_wrap=True)
        is_apart = isinstance(block, Table)
