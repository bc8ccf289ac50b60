"""The D7P client: a policy that asks an external program for each column."""

import os
from time import monotonic

import numpy as np

from drop7.positions import Positions
from drop7.rules import SIZE
from policies.d7p.program import EngineError, Program
from policies.policy import Policy

_COLUMNS = {str(column): column for column in range(SIZE)}
_HANDSHAKE = ""  # in place of a query, for a failure that every query would meet


class ExternalEngine(Policy):
    """A policy that plays an external program's columns.

    The program starts when it is first asked, and starts anew in a forked process.

    Args:
        words: The program and its arguments.
        time_limit: The seconds allowed for each move.
        start_limit: The seconds allowed for the handshake.
    """

    def __init__(self, words: list[str], time_limit: float, start_limit: float) -> None:
        self._words, self._time_limit, self._start_limit = words, time_limit, start_limit
        self._program: Program | None = None
        # The harness asks again to find the position at fault. That must not take another wait.
        self._failures: dict[str, str] = {}

    def choose(self, positions: Positions) -> np.ndarray:
        """Ask the program about each of the `positions`. A fault raises `EngineError`."""
        shown = zip(positions.boards, positions.discs, positions.countdowns, strict=True)
        return np.array([self._column(*position) for position in shown], np.int8)

    def _column(self, board: str, disc: int, countdown: int) -> int:
        query = f"position board {board} next {disc} rise {countdown}"
        if failure := self._failures.get(_HANDSHAKE) or self._failures.get(query):
            raise EngineError(failure)
        stage = _HANDSHAKE
        try:
            if self._program is None or self._program.owner != os.getpid():
                self._program = Program(self._words, quit_line="quit")
                self._handshake(self._program)
            stage = query
            return self._ask(self._program, query, board)
        except BaseException as error:  # after Ctrl-C too, a late answer would pass for the next
            if self._program is not None:
                self._program.kill()
            self._program = None
            if isinstance(error, EngineError):
                self._failures[stage] = str(error)
            raise

    def _handshake(self, program: Program) -> None:
        deadline = monotonic() + self._start_limit
        limit = f"start_limit, {self._start_limit:g} s"
        for command, reply in (("d7p", "d7pok"), ("isready", "readyok")):
            program.send(command)
            _await(program, reply, deadline, limit)

    def _ask(self, program: Program, query: str, board: str) -> int:
        if any(line.split()[:1] == ["bestmove"] for line in program.lines_so_far()):
            raise program.error("sent a bestmove that no go had asked for")
        program.send(f"{query}\ngo")
        limit = f"time_limit, {self._time_limit:g} s"
        answer = _await(program, "bestmove", monotonic() + self._time_limit, limit)
        if answer == "none":
            raise program.error("answered bestmove none, though a column is open")
        if answer not in _COLUMNS:
            raise program.error(f"answered bestmove {answer[:40]!r}, not a column from 0 to 6")
        if board[_COLUMNS[answer]] != "0":
            raise program.error(f"chose column {answer}, which is full")
        return _COLUMNS[answer]


def _await(program: Program, reply: str, deadline: float, limit: str) -> str:
    """Wait for a line that starts with `reply`, and return its next word. Skip other lines."""
    while (line := program.line(deadline)) is not None:
        words = line.split()
        if words[:1] == [reply]:
            return "".join(words[1:2])
        if words[:3] == ["id", "public-information", "false"]:
            raise program.error(
                "declares public-information false; "
                "a policy may use only the board, the disc and the countdown"
            )
    raise program.error(f"sent no {reply} within its {limit}")
