"""Nested data, such as a config or a summary: its dotted paths, its records and its hash."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

_SCALARS = {int, float, bool, str, type(None)}


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The leaves of nested mappings, under dotted paths."""
    leaves: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, Mapping):
            leaves |= flatten(value, f"{prefix}{key}.")
        else:
            leaves[f"{prefix}{key}"] = value
    return leaves


def records(value: Any) -> Iterator[Any]:
    """A settings record and all those inside it, outermost first."""
    if isinstance(value, (list, tuple, dict)):
        parts = value.values() if isinstance(value, dict) else value
    elif is_dataclass(value) and not callable(value):  # a user's own class is no record
        yield value
        parts = [getattr(value, member.name) for member in fields(value)]
    else:
        return
    for part in parts:
        if type(part) not in _SCALARS:  # most are, and a large sweep walks millions
            yield from records(part)


def digest(data: object) -> str:
    """Return the SHA-256 of `data` as JSON, in hexadecimal, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()
