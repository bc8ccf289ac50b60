"""Nested mappings, such as a config or a summary, read by dotted path; and nested records."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any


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
    if isinstance(value, list | tuple):
        for item in value:
            yield from records(item)
    elif is_dataclass(value) and not callable(value):  # a user's own class is no record
        yield value
        for member in fields(value):
            yield from records(getattr(value, member.name))
