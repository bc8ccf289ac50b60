"""Boards, moves and explanations in the terminal."""

import json
from collections.abc import Collection
from math import isfinite

from rich.console import Group
from rich.text import Text

from drop7.position import Position
from drop7.rules import SIZE
from drop7.waves.cascade import Move
from experiments.cli.terminal.console import make_table
from experiments.inspection.decisions import Opinion
from experiments.inspection.explanation import explain
from experiments.utils.text import count, printable

_FACES = {"0": ".", "8": "#", "9": "%"}
_COLOURS = ("", "28", "136", "166", "124", "90", "31", "26", "240", "245")  # by code, of 256


def _disc(code: str, popping: bool = False) -> Text:
    face = f" {_FACES.get(code, code)} "
    if code == "0":
        return Text(face, "dim")
    return Text(face, "bold black on bright_white" if popping else _style(code))


def _style(code: str) -> str:
    return f"bold bright_white on color({_COLOURS[int(code)]})"


def board_text(board: str, popping: Collection[int] = ()) -> Text:
    text = Text()
    for cell, code in enumerate(board):
        text.append(_disc(code, cell in popping)).append("\n" if cell % SIZE == SIZE - 1 else "")
    return text.append("".join(f" {column} " for column in range(SIZE)), "dim")


def position_text(position: Position) -> Text:
    drops = count(position.countdown, "drop")
    heading = Text.assemble("Disc", " ", _disc(str(position.disc)), f" {drops} to the next rise\n")
    return heading.append(board_text(position.board))


def move_text(move: Move) -> str:
    events = [f"{move.position.disc} in column {move.column}"]
    if waves := move.count("wave"):
        events.append(f"{count(move.clears, 'disc')} popped in {count(waves, 'wave')}")
    if move.reveals:
        events.append(f"{move.reveals} revealed")
    events += ["the board was cleared"] * move.count("clear")
    events += ["the board rose"] * move.count("rise")
    return f"{', '.join(events)}: {move.points:+,}"


def opinion_text(opinion: Opinion, *, legend: bool = True) -> Group:
    explanation = explain(opinion)
    why = Text(printable(explanation.why), "bold")
    if not explanation.figures:
        return Group(why)
    table = make_table("column", *map(printable, explanation.figures))
    table.add_column("")
    rows = zip(*explanation.figures.values(), map(printable, explanation.notes), strict=True)
    for column, cells in enumerate(rows):
        table.add_row(str(column), *cells, style="bold green" if column == opinion.column else "")
    lines = explanation.legend if legend else []
    return Group(table, "", why, *(Text(line, "dim") for line in lines))


def opinion_json(opinion: Opinion) -> str:
    explanation = explain(opinion)
    reasons = {
        name: [each[at] if at in each and isfinite(each[at]) else None for at in range(SIZE)]
        for name, each in opinion.reasons.items()
    }
    return json.dumps(
        {
            "policy": opinion.player.label,
            "position": str(opinion.position),
            "column": opinion.column,
            "base_column": opinion.base and opinion.base.column,
            "reasons": reasons,
            "notes": explanation.notes,
            "why": explanation.why,
        }
    )
