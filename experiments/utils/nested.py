"""Nested data, such as a config or a summary: its dotted paths, its records and its hash."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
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


def shared(trees: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Return what several nested mappings have in common."""
    found = {}
    for key, first in trees[0].items():
        if all(key in tree for tree in trees):
            values = [tree[key] for tree in trees]
            if all(isinstance(value, Mapping) for value in values):
                found[key] = shared(values)
            elif all(repr(value) == repr(first) for value in values):  # 1 is not 1.0, nor True
                found[key] = first
    return found


def beyond(tree: Mapping[str, Any], base: Mapping[str, Any]) -> dict[str, Any]:
    """Return what a `tree` adds to a `base` that it has all of. `overlaid` undoes this."""
    return {
        key: beyond(value, base[key]) if key in base else value
        for key, value in tree.items()
        if key not in base or (isinstance(value, Mapping) and value != base[key])
    }


def overlaid(base: Any, top: Any) -> Any:
    """Return nested mappings with the values of `top` in place of those of `base`."""
    if not (isinstance(base, Mapping) and isinstance(top, Mapping)):
        return top
    return {**base, **{key: overlaid(base.get(key), value) for key, value in top.items()}}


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
