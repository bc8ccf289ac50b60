"""Shows boards and explanations in the terminal, and runs a person's game there."""

import io
import sys
import time
from collections.abc import Collection, Iterator
from typing import TextIO

from rich.console import Group
from rich.live import Live
from rich.text import Text

from drop7.position import Position
from drop7.rules import SIZE
from drop7.waves.cascade import Move
from drop7.waves.game import Game
from experiments.config.schema import seed_text
from experiments.config.values import shown
from experiments.reports.console import make_console, rich_table
from experiments.utils.text import count, printable
from experiments.viewer.choices import InspectedPolicy, PolicySpec
from experiments.viewer.explanation import Explanation, describe

_FACES = {"0": ".", "8": "#", "9": "%"}
_COLOURS = ("", "28", "136", "166", "124", "90", "31", "26", "240", "245")  # by code, of 256
_FRAME_SECONDS = 0.35
_COLUMNS = [str(column) for column in range(SIZE)]
_HELP = "Type a column, 0 to 6; h for a hint, a to play the hint, q to stop."
_RULES = """\
A disc pops when its number is the height of its column, or the length of its
row of discs. A pop cracks a gray disc (#) beside it, and reveals a cracked one
(%). Every fifth drop brings a gray row; when there is no room, the game ends."""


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


def explanation_text(explanation: Explanation, *, legend: bool = True) -> Group:
    """Return a table of each column's figures, the reason for the choice, and maybe the legend."""
    why = Text(printable(explanation.why), "bold")
    if not explanation.figures:
        return Group(why)
    table = rich_table(explanation.table())
    table.columns[-1].justify = "left"
    table.rows[explanation.choice.column].style = "bold green"
    lines = explanation.legend if legend else []
    return Group(table, "", why, *(Text(printable(line), "dim") for line in lines))


def typed_input() -> TextIO:
    """Return standard input, set to read a stray byte as a wrong character like any other."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    return sys.stdin


class InteractiveGame:
    """A game whose moves are read from standard input.

    Args:
        seed: The game's seed.
        hints: The policy that gives hints. Its rules are the game's.
        coach: Whether to give a hint before every move, unasked.
    """

    def __init__(self, seed: int, hints: PolicySpec, *, coach: bool) -> None:
        self._game = Game(seed, hints.rules)
        self._hints, self._coach = InspectedPolicy(hints), coach
        self._console = make_console()
        self._say = self._console.print
        self._typing = sys.stdin.isatty()

    def play(self) -> None:
        """Read and play moves until the game ends, the person stops or the input runs out."""
        game, words = self._game, self._words()
        self._say(f"Seed {seed_text(game.seed)}\n{_RULES}\n{_HELP}")
        while not game.ended:
            self._say(f"\nMove {len(game.moves) + 1}, score {game.score:,}", style="bold")
            self._say(position_text(game.position))
            if self._coach:
                self._hint()
            if (column := self._column(words)) is None:
                break
            self._show(game.play(column))
        ending = "Stopped"
        if game.ended:
            self._say("", board_text(game.moves[-1].board), sep="\n")
            ending = "Game over" if game.lost else "The move cap is reached"
        self._say(f"\n{ending}. You scored {_result(game)}.", style="bold")
        self._say(self.record(), soft_wrap=True)

    def record(self) -> str:
        """Return a line with the seed and the columns, from which the game can be resumed."""
        columns = "".join(str(move.column) for move in self._game.moves) or "none"
        return f"Your columns on seed={seed_text(self._game.seed)}: {columns}"

    def play_rival(self, rival: PolicySpec) -> None:
        """Let `rival` play the same tape, and say how its score compares with the person's."""
        yours, label = self._game, printable(rival.label)
        theirs, inspected = Game(yours.seed, yours.rules), InspectedPolicy(rival)
        self._say(f"\n{label} now plays the same tape ...")
        with Live(console=self._console, transient=True, auto_refresh=False) as live:
            while not theirs.ended:
                move = theirs.play(inspected.choose(theirs.position))
                if self._console.is_terminal:
                    live.update(Group(_result(theirs), board_text(move.board)), refresh=True)
        self._say(f"{label} scored {_result(theirs)}.", style="bold")
        if yours.ended:
            lead = yours.score - theirs.score
            winner = "You win" if lead > 0 else f"{label} wins"
            self._say(f"{winner} by {abs(lead):,}." if lead else "It is a tie.")
        elif 0 < len(yours.moves) < len(theirs.moves):
            by_then = sum(move.points for move in theirs.moves[: len(yours.moves)])
            self._say(f"After your {count(len(yours.moves), 'move')} it had {by_then:,}.")

    def _words(self) -> Iterator[str]:
        """Yield the typed words. A run of digits is split up, so that a game can be pasted."""
        typed = typed_input()
        while True:
            if self._typing:
                self._say("> ", end="")
            if not (line := typed.readline()):
                return
            for word in line.lower().replace(",", " ").split():
                yield from word if set(word) <= set(_COLUMNS) else [word]

    def _column(self, words: Iterator[str]) -> int | None:
        """Read words until one gives a legal column. Return None if the person stops."""
        position = self._game.position
        for word in words:
            if word in ("q", "quit", "exit"):
                break
            if word in ("a", "auto"):
                return self._hints.choose(position)
            if word in ("h", "hint", "?"):
                self._hint()
            elif word not in _COLUMNS:
                self._say(f"{shown(word)} is not a move. {_HELP}")
            elif int(word) in position.legal_columns:
                return int(word)
            else:
                self._say(f"Column {word} is full.")
        return None

    def _hint(self) -> None:
        (choice,) = self._hints.ask([self._game.position])
        self._say(f"\nHint from {printable(choice.spec.label)}: column {choice.column}")
        if choice.reasons or choice.base:
            self._say(explanation_text(describe(choice), legend=False))

    def _show(self, move: Move) -> None:
        if self._typing and self._console.is_terminal and len(move.frames) > 1:
            with Live(console=self._console, transient=True, auto_refresh=False) as live:
                for frame in move.frames:
                    popping = frame.cells if frame.kind == "wave" else ()
                    live.update(board_text(frame.board, popping), refresh=True)
                    time.sleep(_FRAME_SECONDS)
        self._say(move_text(move))


def _result(game: Game) -> str:
    return f"{game.score:,} in {count(len(game.moves), 'move')}"
