"""Every setting of a shipped policy, evaluator or method, with its value and its comment."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, fields, is_dataclass
from typing import Any, NamedTuple, get_type_hints

from experiments.config import catalogue, library
from experiments.config.resolve import as_written
from experiments.config.schema import GROUPS, KINDS
from experiments.config.values import without_none

_LINE = re.compile(r"(?P<indent> *)(?P<key>\w+):.*?(?:  # (?P<comment>.*))?")


class Setting(NamedTuple):
    name: str  # dotted
    value: Any
    comment: str


def settings_of(group: str, name: str) -> list[Setting]:
    """Unlike `resolve`, it works where a value is still to be given, and leaves parts by name."""
    file = library.shipped(group, name, group)
    if "alias" in file:
        return settings_of(group, file["alias"])
    # A variant's file explains only what it changes, so its kind's other files fill in.
    kin = [
        other
        for other in catalogue.names(group)
        if f"_here_: {file['kind']}," in catalogue.text(group, other)
    ]
    plain = [file["kind"]] if file["kind"] in kin else kin
    comments = {
        key: comment
        for source in (*plain, name)
        for key, comment in _comments(catalogue.text(group, source))
    }
    values = _values(KINDS[group][file["kind"]], file)
    return [Setting(key, value, comments.get(key, "")) for key, value in values]


def _values(settings: Any, given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for member in fields(settings):
        default = member.default if member.default_factory is MISSING else member.default_factory()
        value = given.get(member.name, as_written(default))
        wanted, _ = without_none(get_type_hints(settings)[member.name])
        if is_dataclass(wanted) and wanted not in GROUPS and isinstance(value, Mapping):
            yield from ((f"{member.name}.{key}", item) for key, item in _values(wanted, value))
        else:
            yield member.name, "(needed)" if value is MISSING else value


def _comments(text: str) -> Iterator[tuple[str, str]]:
    path: list[str] = []
    for line in filter(None, map(_LINE.fullmatch, text.splitlines())):
        path[len(line["indent"]) // 2 :] = [line["key"]]
        if line["comment"]:
            yield ".".join(path), line["comment"]
