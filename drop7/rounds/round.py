"""One scripted round, and its JSON file. Errors name values by the file's keys."""

from __future__ import annotations

import json
import re
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from drop7.errors import SettingError, check_whole
from drop7.rounds.generator import DISCS, ROWS, generated_discs, generated_rows
from drop7.rules import DROPS_PER_RISE, SIZE, Rules

FORMAT = "drop7-scripted-round-v1"
MAX_BYTES = 64_000_000
_GAUNTLET_SEED, _GAUNTLET_ROUNDS = 0x5EED0000, 8
_FIELDS = {
    "id": "id",
    "name": "name",
    "generatorSeedHex": "origin",
    "maximumMoves": "max_moves",
    "discs": "discs",
    "latentRows": "rows",
}


@dataclass(frozen=True, kw_only=True)
class Round:
    """A scripted round: one game's discs and hidden values, as drop7-bench exchanges them.

    Attributes:
        id: A short name, of lower-case letters, digits and hyphens.
        name: A name for people.
        origin: A note of the seed that generated the round. It is never used in play.
        max_moves: The move on which the game is stopped.
        discs: Entry m is the visible disc after m moves.
        rows: The seven values under the opening row, and then those under the row of each rise.
    """

    id: str
    name: str
    origin: str = ""
    max_moves: int
    discs: Sequence[int] = field(repr=False)
    rows: Sequence[Sequence[int]] = field(repr=False)

    def __post_init__(self) -> None:
        _check_text("id", self.id, "[a-z0-9][a-z0-9-]*", "text of a-z, 0-9 and, after the first, -")
        _check_text("name", self.name, ".+", "text that is not empty")
        _check_text("generatorSeedHex", self.origin, ".*", "text")
        check_whole("maximumMoves", self.max_moves, 1, MAX_BYTES)
        discs = _values("discs", _listed("discs", self.discs, self.max_moves))
        listed = _listed("latentRows", self.rows, rows_needed(self.max_moves))
        rows = tuple(_row(f"latentRows[{index}]", row) for index, row in enumerate(listed))
        for name, plain in (("max_moves", int(self.max_moves)), ("discs", discs), ("rows", rows)):
            object.__setattr__(self, name, plain)

    @classmethod
    def from_seed(
        cls, seed: int, *, max_moves: int = DISCS, id: str | None = None, name: str | None = None
    ) -> Round:
        """Make the round that `HiddenTapes` deals for a seed.

        Args:
            seed: From 0 to 0xffffffff.
            max_moves: The length of the round.
            id: By default, one made from the seed.
            name: By default, one made from the seed.
        """
        check_whole("seed", seed, 0, 2**32 - 1)
        Rules(max_moves=max_moves)  # checks it, before anything that long is made
        seeds, rows = np.array([seed], np.uint32), max(ROWS, rows_needed(max_moves))
        return cls(
            id=f"seed-{seed:08x}" if id is None else id,
            name=f"Seed 0x{seed:08x}" if name is None else name,
            origin=f"0x{seed:08x}",
            max_moves=max_moves,
            discs=generated_discs(seeds, np.arange(max_moves, dtype=np.uint32)).tolist(),
            rows=generated_rows(seeds, np.arange(rows, dtype=np.uint32)).tolist(),
        )

    @classmethod
    def gauntlet(cls, number: int) -> Round:
        """Return the round with this `number`, from 1 to 8, of drop7-bench's standard suite."""
        check_whole("number", number, 1, _GAUNTLET_ROUNDS)
        seed, label = _GAUNTLET_SEED + number, f"{number:02}"
        return cls.from_seed(seed, id=f"gauntlet-{label}", name=f"Gauntlet {label}")

    @classmethod
    def read(cls, file: str | PathLike[str]) -> Round:
        """Read a round from a JSON `file`.

        Raises:
            SettingError: The file is not a round. The error names the file and the value at fault.
        """
        contents = _read_json(file)
        if not isinstance(contents, dict) or contents.get("format") != FORMAT:
            problem = f'is not a scripted round: one JSON object with "format": "{FORMAT}"'
            raise SettingError(str(file), problem)
        if missing := [key for key in _FIELDS if key not in contents]:
            raise SettingError(str(file), f"has no {', '.join(missing)}")
        try:
            return cls(**{name: contents[key] for key, name in _FIELDS.items()})
        except SettingError as error:
            raise SettingError(str(file), f"{error.setting} {error.problem}") from None

    def to_bytes(self) -> bytes:
        """Return the contents of the round's JSON file."""
        contents = {"format": FORMAT} | {key: getattr(self, name) for key, name in _FIELDS.items()}
        return json.dumps(contents).encode() + b"\n"

    def write(self, file: str | PathLike[str]) -> None:
        """Save the round as a JSON `file`."""
        Path(file).write_bytes(self.to_bytes())


def rows_needed(moves: int) -> int:
    """Count the rows of hidden values that a game of this many `moves` can reach."""
    return ceil(moves / DROPS_PER_RISE) + 1


def _read_json(file: str | PathLike[str]) -> Any:
    try:
        with Path(file).open("rb") as opened:
            data = opened.read(MAX_BYTES + 1)
        if len(data) <= MAX_BYTES:
            return json.loads(data, parse_float=_number)  # from bytes, it finds the encoding
        problem = f"is over the limit of {MAX_BYTES:,} bytes"
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    except UnicodeDecodeError:
        problem = "is not UTF-8 or UTF-16 text; save it as UTF-8"
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON: line {error.lineno}, column {error.colno}: {error.msg}"
    except (RecursionError, ValueError):
        problem = "is nested too deeply, or holds a number with too many digits"
    raise SettingError(str(file), problem)


def _number(text: str) -> float:
    """Read a JSON number. JSON has only one kind, so 3.0 counts as a whole number."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _check_text(key: str, value: object, pattern: str, description: str) -> None:
    if not isinstance(value, str) or not re.fullmatch(pattern, value, re.DOTALL):
        raise SettingError(key, f"must be {description}, not {reprlib.repr(value)}")


def _listed(key: str, value: object, at_least: int = 0) -> Sequence[Any]:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(value, list | tuple):
        raise SettingError(key, f"must be a list, not {reprlib.repr(value)}")
    if len(value) < at_least:
        raise SettingError(key, f"has {len(value):,} entries, and maximumMoves needs {at_least:,}")
    return value


def _row(key: str, row: object) -> tuple[int, ...]:
    if len(values := _listed(key, row)) != SIZE:
        raise SettingError(key, f"must have {SIZE} values, not {len(values):,}")
    return _values(key, values)


def _values(key: str, values: Sequence[Any]) -> tuple[int, ...]:
    for index, value in enumerate(values):
        if type(value) is not int or not 1 <= value <= SIZE:  # the full check is far slower
            check_whole(f"{key}[{index}]", value, 1, SIZE)
    return tuple(map(int, values))
