"""Reads config files as plain data: mappings, lists and text. No tag or interpolation is run.

Every scalar stays text, so that `values` can read it by the type of its setting.
"""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from drop7.errors import SettingError
from experiments.config.catalogue import group_of_path
from experiments.config.models import models_beside
from experiments.config.notation import Names, setting_names
from experiments.config.schema import COMMAND_SETTINGS, KINDS
from experiments.config.values import (
    MANDATORY,
    MAX_CHARACTERS,
    MAX_DEPTH,
    NO_BREAK_SPACE,
    Layer,
    Template,
    Verbatim,
    has_interpolation,
    shown,
)
from experiments.utils.nested import flatten, overlaid

# One of these is in the folder of every run, audit, tuning and training.
_RESULTS = (
    *("summary.json", "games.csv", "audit.json", "tune.json", "study.json"),
    *("laps.json", "checkpoint.npz"),
)
RECORD_SUFFIX = ".record.json"
_SAVED_NAME = re.compile(r"(config(-\d+)?|best)\.yaml", re.IGNORECASE)
_NEVER_SAVED = ("defaults", "experiment", "sweep", *COMMAND_SETTINGS)

# libyaml, which PyYAML's wheels carry, also accepts the tabs that YAML allows between values.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD = "tag:yaml.org,2002:"
_PLAIN_TAGS = {
    _STANDARD + name
    for name in ("map", "seq", "str", "int", "float", "bool", "null", "timestamp", "value")
}


class Entry(NamedTuple):
    """An entry of a defaults list: a file, `GROUP/NAME@PACKAGE`, or a choice, `GROUP: NAME`."""

    group: str
    name: Any  # a choice may also have None, `MANDATORY` or a list of names
    package: str | None = None
    is_choice: bool = False
    override: bool = False
    optional: bool = False


class ConfigFile(NamedTuple):
    """A config file, with its relative paths taken from its folder.

    Attributes:
        path: Where it is.
        settings: All but its defaults list.
        defaults: Its defaults list, in which None stands for `_self_`.
        header: The package that a `# @package` comment gives it.
        variants: For a saved sweep, each variant's swept values and all its settings.
    """

    path: Path | None
    settings: Layer
    defaults: list[Entry | None]
    header: str | None = None
    variants: Sequence[tuple[Layer, Layer]] = ()


def read_main(file: Path, name: str, *, in_config_folder: bool) -> ConfigFile:
    """Read the `file` that a command was given, which defaults lists would call `name`."""
    text = read_text(file)
    settings = _settings(text, file)
    if "variants" in settings and "format" in settings:
        return _saved_sweep(settings, file)
    if result_beside(file):
        return ConfigFile(file, _saved(settings, file), [None])
    # What `--cfg job` prints has `format`, and is already resolved wherever it lies.
    if "defaults" in settings or (in_config_folder and "format" not in settings):
        return _hydra_file(file, name, text, settings)
    if "format" not in settings:
        settings = _map_text(_mandatory, settings)
    return ConfigFile(file, models_beside(settings, file.parent), [None])


def read_config(file: Path, name: str) -> ConfigFile:
    """Read a `file` that was chosen or included as `name`, such as "policy/quick"."""
    if result := result_beside(file):
        problem = f"lies beside {result} and so is a saved config, which no other can build on"
        raise SettingError(str(file), problem)
    text = read_text(file)
    return _hydra_file(file, name, text, _settings(text, file))


def _hydra_file(file: Path, name: str, text: str, settings: Layer) -> ConfigFile:
    listed = settings.pop("defaults", None) or []
    if not isinstance(listed, list) or "${" in str(listed):
        problem = "defaults must be a list with no ${...}, as in defaults: [common, _self_]"
        raise SettingError(str(file), problem)
    group = group_of_path(name)
    if group in KINDS or group == "experiment":  # `policy: rollout` names what it builds on
        parents = (settings.pop(key, None) for key in ("alias", group))
        listed = [*({f"/{group}": parent} for parent in parents if parent), *listed]
    entries = [None if item == "_self_" else _entry(item, file) for item in listed]
    if entries.count(None) > 1:
        raise SettingError(str(file), "defaults: has _self_ twice")
    found = (re.fullmatch(r"@package\s+(\S+)", line) for line in leading_comments(text))
    header = next((each[1] for each in found if each), None)
    if group:  # an experiment needs no header, and a policy goes wherever it is named
        header = header or "_global_" if group == "experiment" else None
    settings = models_beside(_map_text(partial(_template, file.parent), settings), file.parent)
    return ConfigFile(file, settings, entries if None in entries else [*entries, None], header)


def _entry(item: Any, file: Path) -> Entry:
    if isinstance(item, str):
        path, at, package = item.partition("@")
        group, slash, name = path.rpartition("/")
        if own := group_of_path(path.lstrip("/")):  # whose names may hold a slash
            group, name = path[: path.index(own)] + own, path.partition(f"{own}/")[2]
        return Entry(group or slash, name, package if at else None)
    if isinstance(item, dict) and len(item) == 1:
        [(key, name)] = item.items()
        found = re.fullmatch(r"((?:override +|optional +)*)([^\s@]+)(?:@(\S*))?", key)
        if found and not isinstance(name, dict):
            override, optional = (word in found[1] for word in ("override", "optional"))
            return Entry(found[2], _mandatory(name), found[3], True, override, optional)
    problem = f"defaults: each entry must be a file's name, or GROUP: NAME, unlike {shown(item)}"
    raise SettingError(str(file), problem)


def _mandatory(text: Any) -> Any:
    return MANDATORY if text == "???" else text


def _template(folder: Path, text: str) -> Any:
    if not has_interpolation(text):
        return _mandatory(text)
    template = Template(text)
    template.folder = folder
    return template


def _map_text(change: Callable[[str], Any], value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _map_text(change, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_text(change, item) for item in value]
    return change(value) if isinstance(value, str) else value


def result_beside(file: Path) -> str | None:
    """Return the name of a result in the folder of `file`, if that makes it a saved config."""
    for place in (file, Path(os.path.realpath(file))):
        if _SAVED_NAME.fullmatch(place.name):
            names = (*_RESULTS, *(each.name for each in place.parent.glob(f"*{RECORD_SUFFIX}")))
            if found := next((x for x in names if os.path.lexists(place.parent / x)), None):
                return found
    return None


def _saved(settings: Layer, file: Path) -> Layer:
    """A saved config may come from anyone, so it is literal and has only what drop7 saves."""
    for key, value in (dict.fromkeys(settings.keys() - {"tracking"}) | flatten(settings)).items():
        if not _is_ever_saved(key, value):
            raise SettingError(
                key,
                f"is not allowed in {file}, which lies beside {result_beside(file)} and so is a "
                "saved config; remove it, or move a file of your own to another folder",
            )
    settings = models_beside(settings, file.parent)
    return _map_text(lambda text: Verbatim(text) if "${" in text else text, settings)


def _saved_sweep(settings: Layer, file: Path) -> ConfigFile:
    """Each of its `variants` has its swept values as `varied`, and its own settings."""
    listed = settings.pop("variants")
    is_valid = isinstance(listed, list) and all(
        isinstance(each, dict) and isinstance(each.get("varied"), dict) and each["varied"]
        for each in listed
    )
    if not (listed and is_valid):
        raise SettingError("variants", f"must be a list whose entries each have varied:, in {file}")
    read = (
        partial(_saved, file=file)
        if result_beside(file)
        else partial(models_beside, folder=file.parent)
    )
    variants = [(each.pop("varied"), read(overlaid(settings, each))) for each in listed]
    return ConfigFile(file, {"name": settings.get("name")}, [None], variants=variants)


def _is_ever_saved(key: str, value: Any) -> bool:
    if key.startswith("tune.space."):  # each entry becomes an override
        return key.split(".")[2] == "candidate" and "${" not in str(value)
    return key == "tracking.experiment" or key.partition(".")[0] not in _NEVER_SAVED


def read_file(path: Path) -> Layer:
    """Return the mapping that the YAML file at `path` holds, or raise `SettingError`."""
    return _settings(read_text(path), path)


def read_text(path: Path) -> str:
    """Return the text of the config file at `path`, in whichever Unicode encoding it has."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CHARACTERS + 1)
        if len(data) > MAX_CHARACTERS:
            raise SettingError(str(path), f"is over the limit of {MAX_CHARACTERS:,} bytes")
        return data.decode(json.detect_encoding(data))  # YAML allows the encodings that JSON does
    except OSError as error:
        raise SettingError(str(path), f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingError(str(path), "is not UTF-8 or UTF-16 text; save it as UTF-8") from None


def description(file: Path) -> str:
    """Return the first comment at the top of a config `file`, other than a `@package` header."""
    comments = leading_comments(read_text(file))
    return next((line for line in comments if not line.startswith("@package")), "")


def leading_comments(text: str) -> list[str]:
    """Return the comments above the first setting of `text`, without their `#`."""
    lines = (line.strip() for line in text.splitlines() if line.strip() not in ("", "---"))
    return [line.lstrip("# \t") for line in takewhile(lambda line: line[0] == "#", lines)]


def _settings(text: str, file: Path) -> Layer:
    contents = read_yaml(text, str(file))
    if not isinstance(contents, dict):
        problem = f"must hold settings, one a line, as in `candidate: fair`, not {shown(contents)}"
        raise SettingError(str(file), problem)
    return contents


def read_yaml(text: str, source: str) -> Any:
    """Return the data that `text` holds. Errors name `source`, the file or setting it came from."""
    try:
        _check_nesting(text, source)
        root = yaml.compose(text, Loader=_LOADER)
    except yaml.MarkedYAMLError as error:
        problem = ", ".join(filter(None, (error.context, error.problem)))
        if mark := error.problem_mark:
            lines = text.splitlines()[max(mark.line - 1, 0) : mark.line + 1]
            problem = f"line {mark.line + 1}: {problem}, in {shown(chr(10).join(lines))}"
        raise SettingError(source, f"is not valid YAML: {problem}") from None
    except (yaml.YAMLError, UnicodeError):
        raise SettingError(source, "is not valid YAML: it holds control characters") from None
    return None if root is None else _Reader(source).read(root, ())


def _check_nesting(text: str, source: str) -> None:
    """Refuse at the first sign, since PyYAML recurses and is slow on what is deep or long."""
    depth = 0
    for event in yaml.parse(text, Loader=_LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        _check_depth(depth, source)


def _check_depth(depth: int, source: str) -> None:
    if depth > MAX_DEPTH:
        raise SettingError(source, f"is nested over the limit of {MAX_DEPTH} levels")


class _Reader:
    """Turns YAML's nodes into data, and refuses tags and settings that are given twice."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._characters = 0
        self._assigned: set[str | Names] = set()

    def read(self, node: yaml.Node, path: Names) -> Any:
        _check_depth(len(path), self._source)
        self._characters += sum(map(len, path)) + len(node.value) + 1
        if self._characters > MAX_CHARACTERS:
            problem = f"is over {MAX_CHARACTERS:,} characters, counting its aliases"
            raise SettingError(self._source, problem)
        if node.tag not in _PLAIN_TAGS:
            raise self._error(node, path, f"the YAML tag {node.tag} is not allowed")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path)
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item, (*path, str(index))) for index, item in enumerate(node.value)]
        return None if node.tag == _STANDARD + "null" else node.value

    def _mapping(self, node: yaml.Node, path: Names) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, path, "a key must be a name")
            if NO_BREAK_SPACE in key.value and not key.style:
                raise self._error(key, path, f"{shown(key.value)} needs a plain space")
            inner = (*path, key.value)
            # By the dotted name, so `seeds.games` beside `seeds: {games: ...}` counts too.
            names: set[str | Names] = {".".join(inner)}
            if isinstance(value, yaml.ScalarNode):  # and `candidate.policy` beside `candidate`
                names.add(setting_names(".".join(inner)))
            if names & self._assigned:
                raise self._error(key, inner, "is set twice")
            self._assigned |= names
            contents = self.read(value, inner)
            if key.tag != _STANDARD + "merge":
                own[key.value] = contents
            elif isinstance(contents, dict):
                inherited = contents
            else:
                raise self._error(key, path, "<< takes one mapping")
        return inherited | own

    def _error(self, node: yaml.Node, path: Names, problem: str) -> SettingError:
        place = f"{self._source}, line {node.start_mark.line + 1}"
        return SettingError(".".join(path) or self._source, f"{problem} ({place})")
