"""The values that a layer can hold, and how each is read: by its setting's type, not its looks.

So `name: no` stays text, and `games: "0X20"` is a number.
"""

import math
import re
from dataclasses import is_dataclass
from functools import reduce
from numbers import Integral, Real
from operator import or_
from os import PathLike, fspath
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from drop7.errors import SettingError
from policies.rollout.setting_groups import Expected
from policies.user.settings import Target

Layer = dict[str, Any]  # what one source, such as a file or the command line, says

DELETE: Any = object()  # the value that `~key` gives its setting
MANDATORY: Any = object()  # `???` in a file

MAX_DEPTH = 20  # of whatever nests: YAML, settings, defaults lists
MAX_CHARACTERS = 1_000_000  # of a file with its aliases expanded, and of a run's interpolations
MAX_SETTINGS = 20_000  # in one run, with every named policy filled in

# Pasted from a web page, it looks like a space and is none to YAML.
NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"

_WHOLE = re.compile(r"[+-]?(0[xX][0-9a-fA-F_]{1,40}|[0-9][0-9_]{0,40})")
_DECIMAL = re.compile(r"[+-]?((\d+\.\d*|\.\d+)(e[+-]?\d+)?|\d+e[+-]?\d+)", re.IGNORECASE)
TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Verbatim(str):
    """Text of a saved config, in which `${...}` means nothing."""


class Template(str):
    """Text from a file in which `${...}` is evaluated even where the setting is text."""

    folder: Path  # of that file


class Choice(str):
    """A name from a defaults list, such as `quick` in `/policy@candidate: quick`."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"  # variants share layers that print alike


class Replacement(Choice):
    """A `Choice` that takes the place of an earlier name: `override`, or `policy@candidate=`."""


def has_interpolation(value: object) -> bool:
    """Return whether `value` is text that holds `${`, and is not from a saved config."""
    return isinstance(value, str) and "${" in value and not isinstance(value, Verbatim)


def setting_types(settings: type) -> dict[str, Any]:
    """Return the type that each field of the class `settings` is read as.

    A `Literal` is read as text, and the class checks the choice.
    """
    return {name: _as_read(hint) for name, hint in get_type_hints(settings).items()}


def _as_read(annotation: Any) -> Any:
    if get_origin(annotation) is list and get_origin(get_args(annotation)[0]) is Literal:
        return list[str]
    wanted, optional = without_none(annotation)
    if get_origin(wanted) is Literal:
        return str | None if optional else str
    return annotation


def without_none(annotation: Any) -> tuple[Any, bool]:
    """`X | None` gives (X, True), and anything else (itself, False)."""
    if get_origin(annotation) in (Union, UnionType) and NoneType in get_args(annotation):
        return reduce(or_, (each for each in get_args(annotation) if each is not NoneType)), True
    return annotation, False


def listed_record(annotation: Any) -> type | None:
    """`list[X]` gives X if that is a settings class, and anything else gives None."""
    item = get_args(annotation)[0] if get_origin(annotation) is list else None
    return item if isinstance(item, type) and is_dataclass(item) else None


def means_none(value: object) -> bool:
    """Return whether `value` is None, or the word "none" or "null" in any case."""
    return value is None or (isinstance(value, str) and value.lower() in ("none", "null"))


def shown(value: object) -> str:
    """Return `value` as an error message quotes it: short, and on one line."""
    text = "nothing" if value is None else repr(value)
    words = value if isinstance(value, str) else ""
    note = " (which has a no-break space, U+00A0)" if NO_BREAK_SPACE in words else ""
    return (text if len(text) <= 60 else text[:57] + "...") + note


def read_value(wanted: Any, value: object, setting: str) -> Any:
    """Return `value` as the type `wanted`, or raise a `SettingError` that names `setting`."""
    reader, description = _READERS[wanted]
    try:
        return reader(value)
    except (ValueError, KeyError, OverflowError):
        swept = (
            "; a sweep is -m with values as 1,2,3"
            if isinstance(value, str) and "," in value
            else ""
        )
        raise SettingError(setting, f"must be {description}, not {shown(value)}{swept}") from None


def _whole(value: object) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, str) and _WHOLE.fullmatch(value.strip()):
        return int(value, 0)  # refuses 010, which is eight in YAML and ten to Hydra
    raise ValueError


def _real(value: object) -> float:
    if isinstance(value, Real | str) and not isinstance(value, bool):
        return float(value)
    raise ValueError


def _truth(value: object) -> bool:
    return TRUTH[str(value).strip().lower()]


def _text(value: object) -> str:
    if not isinstance(value, str | Real | PathLike):
        raise ValueError
    text = fspath(value) if isinstance(value, PathLike) else str(value)
    text.encode()  # bytes that were not UTF-8 on the command line could not be saved
    if "\0" in text:
        raise ValueError
    return text


def _target(value: object) -> Any:
    return value if callable(value) else _text("" if value is None else value)


def _argument(value: object) -> Any:
    """Read an argument for a user's code by how it looks, since its type is unknown."""
    if isinstance(value, list | tuple):
        return [_argument(item) for item in value]
    if means_none(value):
        return None
    text = _text(value)
    if text.lower() in ("true", "false"):
        return _truth(text)
    if _WHOLE.fullmatch(text):
        return _whole(text)
    if isinstance(value, Real) or _DECIMAL.fullmatch(text):
        if not math.isfinite(number := _real(value)):
            raise ValueError
        return number
    return text


_READERS: dict[Any, tuple[Any, str]] = {
    Target: (_target, "FILE.py:NAME"),
    Any: (_argument, "a finite number (no leading zero), true, false, text or a list of these"),
    int: (_whole, "a whole number (decimal with no leading zero, or hex after 0x)"),
    float: (_real, "a number"),
    bool: (_truth, "true or false"),
    Expected: (lambda value: "auto" if value == "auto" else _truth(value), "auto, true or false"),
    str: (_text, "text"),
}
