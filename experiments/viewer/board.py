"""Formats boards, moves and explanations for the terminal."""

import json
from collections.abc import Collection
from math import isfinite

from rich.console import Group
from rich.text import Text

from drop7.position import Position
from drop7.rules import SIZE
from drop7.waves.cascade import Move
from experiments.reports.console import make_table
from experiments.utils.text import count, printable
from experiments.viewer.choices import Choice
from experiments.viewer.explanation import column_status, explain

_FACES = {"0": ".", "8": "#", "9": "%"}
_COLOURS = ("", "28", "136", "166", "124", "90", "31", "26", "240", "245")  # by code, of 256


def _disc(code: str, popping: bool = False) -> Text:
    face = f" {_FACES.get(code, code)} "
    if code == "0":
        return Text(face, "dim")
    style = "black on bright_white" if popping else f"bright_white on color({_COLOURS[int(code)]})"
    return Text(face, f"bold {style}")


def board_text(board: str, popping: Collection[int] = ()) -> Text:
    """Return a board in colour, above its column numbers.

    Args:
        board: The 49 cell codes, top row first.
        popping: The cells to highlight.
    """
    text = Text()
    for cell, code in enumerate(board):
        text.append(_disc(code, cell in popping)).append("\n" if cell % SIZE == SIZE - 1 else "")
    return text.append("".join(f" {column} " for column in range(SIZE)), "dim")


def position_text(position: Position) -> Text:
    """Return the board of `position`, under a line with its disc and its countdown."""
    drops = count(position.countdown, "drop")
    heading = Text.assemble("Disc", " ", _disc(str(position.disc)), f" {drops} to the next rise\n")
    return heading.append(board_text(position.board))


def move_text(move: Move) -> str:
    """Return a line that says what happened in `move`, and what it scored."""
    events = [f"{move.position.disc} in column {move.column}"]
    if waves := move.count("wave"):
        events.append(f"{count(move.clears, 'disc')} popped in {count(waves, 'wave')}")
    if move.reveals:
        events.append(f"{move.reveals} revealed")
    events += ["the board was cleared"] * move.count("clear")
    events += ["the board rose"] * move.count("rise")
    return f"{', '.join(events)}: {move.points:+,}"


def choice_text(choice: Choice, *, legend: bool = True) -> Group:
    """Return a table of each column's figures, and the reason for the choice.

    Args:
        choice: The choice to explain.
        legend: Whether to define the table's terms below it.
    """
    explanation = explain(choice)
    why = Text(printable(explanation.why), "bold")
    if not explanation.figures:
        return Group(why)
    table = make_table("column", *map(printable, explanation.figures))
    table.add_column("")
    rows = zip(*explanation.figures.values(), map(printable, explanation.notes), strict=True)
    for column, cells in enumerate(rows):
        table.add_row(str(column), *cells, style="bold green" if column == choice.column else "")
    lines = explanation.legend if legend else []
    return Group(table, "", why, *(Text(line, "dim") for line in lines))


def choice_json(choice: Choice) -> str:
    """Return `choice` as the line of JSON that `drop7 explain --json` prints."""
    reasons = {
        name: [each[at] if at in each and isfinite(each[at]) else None for at in range(SIZE)]
        for name, each in choice.reasons.items()
    }
    data = {"policy": choice.spec.label, "position": str(choice.position)}
    columns = {"column": choice.column, "base_column": choice.base and choice.base.column}
    words = {"notes": [column_status(choice, at) for at in range(SIZE)], "why": explain(choice).why}
    return json.dumps({**data, **columns, "reasons": reasons, **words})
