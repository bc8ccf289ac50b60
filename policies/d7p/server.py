"""The D7P server: answers the protocol's commands with any policy's choices."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from drop7.errors import IllegalMove
from drop7.notation import CELL_COUNT, OPENING
from drop7.rules import DROPS_PER_RISE, SIZE
from policies.policy import CENTRE_FIRST, Policy

_PARTS = {  # of a position: what each looks like, as a pattern and in words
    "board": (f"[0-9]{{{CELL_COUNT}}}", f"{CELL_COUNT} digits"),
    "next": (f"[1-{SIZE}]", f"a disc from 1 to {SIZE}"),
    "rise": (f"[1-{DROPS_PER_RISE}]", f"a countdown from 1 to {DROPS_PER_RISE}"),
}


class _RawPosition(NamedTuple):
    """A position as it was sent. Unlike a `Position`, it may be one that no game can reach."""

    board: str
    disc: int
    countdown: int


def replies(
    lines: Iterable[str], build: Callable[[], Policy], *, name: str, family: str
) -> Iterator[str]:
    """Yield the lines that answer a client's commands, until it sends `quit`.

    Args:
        lines: The client's commands.
        build: Makes the policy. It is called on first need, so that `d7p` is answered at once.
        name: The engine's name, for the handshake.
        family: The kind of policy, for the handshake.
    """

    @cache
    def policy() -> Policy:
        built = build()
        _best_move(built, _RawPosition(OPENING, SIZE, DROPS_PER_RISE))  # loads its kernels
        return built

    position = None
    for line in lines:
        match line.split():
            case []:
                pass
            case ["d7p", *_]:
                yield f"id name {name}"
                yield f"id family {family}"
                yield "id public-information true"
                yield "d7pok"
            case ["isready", *_]:
                policy()
                yield "readyok"
            case ["position", *words]:
                try:
                    position = _parse(words)
                except ValueError as error:
                    yield f"info error {error}"
            case ["go", *_] if position is not None:
                yield f"bestmove {_best_move(policy(), position)}"
            case ["go", *_]:
                yield "info error no position"
            case ["quit", *_]:
                return
            case [word, *_]:
                yield f"info unknown command {word}"


def _parse(words: list[str]) -> _RawPosition:
    if words[:1] == ["startpos"]:
        words = ["board", OPENING, *words[1:]]
    given = {}
    for key, value in zip(words[::2], [*words[1::2], ""], strict=False):
        if key not in _PARTS:
            raise ValueError(f"expected board, next or rise, not {key}")
        pattern, description = _PARTS[key]
        if not re.fullmatch(pattern, value):
            raise ValueError(f"{key} needs {description}")
        given[key] = value
    if missing := [key for key in _PARTS if key not in given]:
        raise ValueError(f"position needs {' and '.join(missing)}")
    return _RawPosition(given["board"], int(given["next"]), int(given["rise"]))


def _best_move(policy: Policy, position: _RawPosition) -> str:
    import numpy as np

    from drop7.positions import Positions, pack_cells

    legal = [column for column in CENTRE_FIRST if position.board[column] == "0"]
    if not legal:
        return "none"
    # The engine takes columns to have no gaps, so the policy sees floating discs fallen.
    stacks = [
        position.board[column::SIZE].replace("0", "").rjust(SIZE, "0") for column in range(SIZE)
    ]
    cells = np.array([[int(code) for code in stack] for stack in stacks]).T
    positions = Positions(pack_cells(cells[None]))
    positions.discs[:], positions.countdowns[:] = position.disc, position.countdown
    column = policy.choose(positions)[0]
    if column not in [each for each in range(SIZE) if stacks[each][0] == "0"]:
        raise IllegalMove(f"column {column} cannot be played on {position.board}")
    return str(int(column) if column in legal else legal[0])  # it may be capped by a floating disc
