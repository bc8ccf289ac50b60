"""The engine's side of D7P: any policy, answering as the field's reference server does."""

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


class _Question(NamedTuple):
    """Not a `Position`, since the protocol allows boards that no game can reach."""

    board: str
    disc: int
    countdown: int


def replies(
    lines: Iterable[str], build: Callable[[], Policy], *, name: str, family: str
) -> Iterator[str]:
    """The policy is built when it is first needed, so that `d7p` is answered at once."""

    @cache
    def policy() -> Policy:
        built = build()
        _best_move(built, _Question(OPENING, SIZE, DROPS_PER_RISE))  # loads its kernels
        return built

    question = None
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
                    question = _parse(words)
                except ValueError as error:
                    yield f"info error {error}"
            case ["go", *_] if question is not None:
                yield f"bestmove {_best_move(policy(), question)}"
            case ["go", *_]:
                yield "info error no position"
            case ["quit", *_]:
                return
            case [word, *_]:
                yield f"info unknown command {word}"


def _parse(words: list[str]) -> _Question:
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
    return _Question(given["board"], int(given["next"]), int(given["rise"]))


def _best_move(policy: Policy, question: _Question) -> str:
    import numpy as np

    from drop7.positions import Positions, pack_cells

    legal = [column for column in CENTRE_FIRST if question.board[column] == "0"]
    if not legal:
        return "none"
    # The engine takes columns to have no gaps, so the policy sees floating discs fallen.
    stacks = [
        question.board[column::SIZE].replace("0", "").rjust(SIZE, "0") for column in range(SIZE)
    ]
    cells = np.array([[int(code) for code in stack] for stack in stacks]).T
    positions = Positions(pack_cells(cells[None]))
    positions.discs[:], positions.countdowns[:] = question.disc, question.countdown
    column = policy.choose(positions)[0]
    if column not in [each for each in range(SIZE) if stacks[each][0] == "0"]:
        raise IllegalMove(f"column {column} cannot be played on {question.board}")
    return str(int(column) if column in legal else legal[0])  # it may be capped by a floating disc
