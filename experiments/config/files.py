"""Reads YAML as plain data: mappings, lists and text. No tag or interpolation is run.

Every scalar stays text, so that `values` can read it by the type of its setting.
"""

import json
import re
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml

from drop7.errors import SettingError
from experiments.config.notation import Names, setting_names
from experiments.config.values import NO_BREAK_SPACE, NO_BREAK_SPACE_NAME

MAX_BYTES = 1_000_000
MAX_NESTING = 40
MAX_VALUES = 20_000  # with aliases expanded
MAX_KEY = 250  # characters

# libyaml, which PyYAML's wheels carry, also accepts the tabs that YAML allows between values.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STRAYS = {
    "^```": "a Markdown code fence",
    "^ *\t": "a tab; indent with spaces",
    r"[\[{][^\]}'\"\n]*\$\{": "${...} within brackets, where it needs quotes",
    NO_BREAK_SPACE: NO_BREAK_SPACE_NAME,
}
_STANDARD = "tag:yaml.org,2002:"
_PLAIN_TAGS = {
    _STANDARD + name
    for name in ("map", "seq", "str", "int", "float", "bool", "null", "timestamp", "value")
}


def read_file(path: Path) -> dict[str, Any]:
    """Return the mapping that the YAML file at `path` holds, or raise `SettingError`."""
    return read_settings(read_text(path), str(path))


def read_text(path: Path) -> str:
    """Return the text of the config file at `path`, in whichever Unicode encoding it has."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise SettingError(str(path), f"is over the limit of {MAX_BYTES:,} bytes")
        return data.decode(json.detect_encoding(data))  # YAML allows the encodings that JSON does
    except OSError as error:
        raise SettingError(str(path), f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingError(str(path), "is not UTF-8 or UTF-16 text; save it as UTF-8") from None


def leading_comments(text: str) -> list[str]:
    """Return the comments above the first setting of `text`, without their `#`."""
    lines = (line.strip() for line in text.splitlines() if line.strip() not in ("", "---"))
    return [line.lstrip("# \t") for line in takewhile(lambda line: line[0] == "#", lines)]


def read_settings(text: str, source: str) -> dict[str, Any]:
    """Return the mapping that `text` holds. Errors name `source`, the file that it came from."""
    contents = read_yaml(text, source)
    if not isinstance(contents, dict):
        problem = "must hold settings, one a line, such as `candidate: fair`"
        raise SettingError(source, problem + _hint(text))
    return contents


def read_yaml(text: str, source: str) -> Any:
    """Return the data that `text` holds. Errors name `source`, the file or setting it came from."""
    try:
        _check_nesting(text, source)
        root = yaml.compose(text, Loader=_LOADER)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        problem = ", ".join(filter(None, (error.context, error.problem)))
        raise SettingError(source, f"is not valid YAML: {line}{problem}{_hint(text)}") from None
    except (yaml.YAMLError, UnicodeError):
        raise SettingError(source, "is not valid YAML: it holds control characters") from None
    return None if root is None else _Reader(source).read(root, ())


def _hint(text: str) -> str:
    """Name what pasting or an editor left in `text`, which YAML's own messages do not."""
    for pattern, name in _STRAYS.items():
        if found := re.search(pattern, text, re.MULTILINE):
            line = text.count("\n", 0, found.start()) + 1
            return f"; line {line} has {name}"
    return ""


def _check_nesting(text: str, source: str) -> None:
    """Refuse at the first sign, since PyYAML recurses and is slow on what is deep or long."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, Loader=_LOADER)):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        _check_size(depth, count, source)


def _check_size(depth: int, values: int, source: str) -> None:
    if depth > MAX_NESTING:
        raise SettingError(source, f"is nested over the limit of {MAX_NESTING} levels")
    if values > MAX_VALUES:
        raise SettingError(source, f"holds over {MAX_VALUES:,} values, counting its aliases")


class _Reader:
    def __init__(self, source: str) -> None:
        self._source = source
        self._values = 0
        self._assigned: set[str | Names] = set()

    def read(self, node: yaml.Node, path: tuple[str, ...], depth: int = 0) -> Any:
        self._values += 1
        _check_size(depth, self._values, self._source)
        if node.tag not in _PLAIN_TAGS:
            raise self._error(node, path, f"the YAML tag {node.tag} is not allowed")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [
                self.read(item, (*path, str(index)), depth + 1)
                for index, item in enumerate(node.value)
            ]
        return None if node.tag == _STANDARD + "null" else node.value

    def _mapping(self, node: yaml.Node, path: tuple[str, ...], depth: int) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or len(key.value) > MAX_KEY:
                raise self._error(key, path, f"a key must be a name, of at most {MAX_KEY} letters")
            if NO_BREAK_SPACE in key.value and not key.style:
                raise self._error(key, path, f"has {NO_BREAK_SPACE_NAME}; type a plain space")
            inner = (*path, key.value)
            # By the dotted name, so `seeds.games` beside `seeds: {games: ...}` counts too.
            names: set[str | Names] = {".".join(inner)}
            if isinstance(value, yaml.ScalarNode):  # and `candidate.policy` beside `candidate`
                names.add(setting_names(".".join(inner)))
            if names & self._assigned:
                raise self._error(key, inner, "is set twice")
            self._assigned |= names
            contents = self.read(value, inner, depth)
            if key.tag != _STANDARD + "merge":
                own[key.value] = contents
            elif isinstance(contents, dict):
                inherited = contents
            else:
                raise self._error(key, path, "<< takes one mapping")
        return inherited | own

    def _error(self, node: yaml.Node, path: tuple[str, ...], problem: str) -> SettingError:
        place = f"{self._source}, line {node.start_mark.line + 1}"
        return SettingError(".".join(path) or self._source, f"{problem} ({place})")
