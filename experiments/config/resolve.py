"""Layers of settings, merged and checked against the settings classes.

A layer is what one source says about a setting: `conf/config.yaml`, an experiment, a user's file,
the command line. Later layers win. A layer that names a policy starts afresh from that policy's
file, so nothing is left over from the policy it replaces.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from typing import Any, NamedTuple, get_args, get_origin

from drop7.errors import SettingError
from experiments.config import catalogue, library
from experiments.config.dotted import setting_names
from experiments.config.models import recorded_name
from experiments.config.schema import GROUPS, KINDS
from experiments.config.tape import Tape
from experiments.config.values import (
    TRUTH,
    listed_record,
    means_none,
    read_value,
    setting_types,
    shown,
    without_none,
)
from experiments.gates import Gate, shipped_gate
from experiments.gates.gate import GateSettings
from experiments.utils.spelling import suggest
from policies.learned.settings import UsesModel
from policies.user.settings import UserCode

MAX_SETTING_DEPTH = 16  # names in a dotted setting

_hints = cache(setting_types)


class Resolved(NamedTuple):
    """A checked setting, in two forms."""

    value: Any  # as the program uses it
    written: Any  # as a file would say it, with nothing left to a default


_remembered: ContextVar[dict[tuple[str, str], Resolved]] = ContextVar("remembered")


@contextmanager
def sharing_parts() -> Iterator[None]:
    """Within this block, a part that a sweep's variants have in common is resolved only once."""
    token = _remembered.set({})
    try:
        yield
    finally:
        _remembered.reset(token)


def resolve(annotation: Any, layers: list[Any], setting: str = "") -> Resolved:
    """Merge and check what the layers say about one setting, whose type is `annotation`."""
    known, key = _remembered.get({}), (setting, repr([annotation, layers]))
    if key not in known:
        known[key] = _resolve(annotation, layers, setting)
    return known[key]


def _resolve(annotation: Any, layers: list[Any], setting: str) -> Resolved:
    if setting.count(".") >= MAX_SETTING_DEPTH:
        raise SettingError(setting, f"is nested over the limit of {MAX_SETTING_DEPTH} levels")
    wanted, optional = without_none(annotation)
    layers = [as_written(layer) for layer in layers]
    if optional:
        # Text can be the word "none", so only a real null clears it.
        cleared = [
            index
            for index, layer in enumerate(layers)
            if layer is None or (wanted is not str and means_none(layer))
        ]
        layers = layers[cleared[-1] + 1 :] if cleared else layers
        if not layers:
            return Resolved(None, None)
    if wanted in GROUPS:
        return _named(GROUPS[wanted], layers, setting)
    if wanted is Gate:
        return _gate(layers, setting)
    if isinstance(wanted, type) and is_dataclass(wanted):
        return _record(wanted, layers, setting)
    if item := listed_record(wanted):
        return _record_list(item, layers, setting)
    if get_origin(wanted) is dict and get_args(wanted)[1] in GROUPS:
        return _named_parts(get_args(wanted)[1], layers, setting)
    value = _leaf(wanted, layers, setting)
    return Resolved(value, value)


def as_written(value: Any) -> Any:
    """A settings object as a file would say it, by its kind. Anything else is left as it is."""
    if isinstance(value, list | tuple):
        return [as_written(item) for item in value]
    if callable(value) or not is_dataclass(value):
        return value
    if isinstance(value, Gate):
        return value.to_config()
    kind = {
        group: name
        for group, kinds in KINDS.items()
        for name, settings in kinds.items()
        if type(value) is settings
    }
    if not kind and isinstance(value, tuple(GROUPS)):
        raise SettingError(type(value).__name__, "is not one of the kinds that `policies` lists")
    return kind | {member.name: as_written(getattr(value, member.name)) for member in fields(value)}


def _named(group: str, layers: list[Any], setting: str) -> Resolved:
    """A policy or an evaluator: the file of the last name given, under the layers from there on."""
    name = None
    changes: list[dict[str, Any]] = []
    for layer in layers:
        if callable(layer):  # a user's function or class, from Python
            layer = {group: "python", "target": layer}
        layer = dict(layer) if isinstance(layer, Mapping) else {group: layer}
        if group in layer:
            name, changes = layer.pop(group), []
        changes.append(layer)
    if means_none(name):
        example = f"{setting}={catalogue.names(group)[0]}"
        unset = "has settings but is none; it " if any(changes) else ""
        raise SettingError(setting, f"{unset}needs the name of a {group}, as in {example}")
    file = dict(library.shipped(group, name, setting))
    if "alias" in file:  # a run records the versioned name, which keeps its games for good
        name = file["alias"]
        file = dict(library.shipped(group, name, setting))
    settings = KINDS[group][file.pop("kind")]
    value, written = _record(settings, [file, *changes], setting, f" of {group} {name}")
    return Resolved(value, {group: name} | written)


def _gate(layers: list[Any], setting: str) -> Resolved:
    terms: dict[str, Any] = {}
    for layer in layers:
        if not isinstance(layer, Mapping):
            terms = shipped_gate(library.check_name("gate", layer, setting)).to_config()
        elif {"name", "conditions"} <= layer.keys():
            terms = dict(layer)
        else:
            for key, value in _entries(layer, setting):
                name, dot, rest = key.partition(".")
                earlier = terms.get(name)
                inner = earlier if isinstance(earlier, Mapping) else {}
                terms[name] = {**inner, rest: value} if dot else value
    if (switch := TRUTH.get(str(terms.get("sequential")).lower())) is not None:
        terms["sequential"] = {} if switch else None
    gate = _record(GateSettings, [terms], setting).value.build()
    return Resolved(gate, gate.to_config())


def _record(settings: Any, layers: list[Any], setting: str, owner: str = "") -> Resolved:
    prefix = f"{setting}." if setting else ""
    given: dict[str, list[Any]] = {member.name: [] for member in fields(settings)}
    for layer in layers:
        if "kind" in given and not isinstance(layer, Mapping):  # as in backend=dask
            layer = {"kind": layer}
        for key, value in sorted(_entries(layer, setting), key=_outermost_first):
            name, dot, rest = key.partition(".")
            if name not in given:
                problem = f"is not a setting{owner}; {suggest(name, given, prefix=prefix)}"
                raise SettingError(prefix + name, problem)
            given[name].append({rest: value} if dot else value)

    parts = {}
    for member in fields(settings):
        if member.default is not MISSING:
            given[member.name].insert(0, member.default)
        elif member.default_factory is not MISSING:
            given[member.name].insert(0, member.default_factory())
        elif not given[member.name]:
            raise SettingError(prefix + member.name, "needs a value")
        annotation = _hints(settings)[member.name]
        parts[member.name] = resolve(annotation, given[member.name], prefix + member.name)
    try:
        record = settings(**{name: part.value for name, part in parts.items()})
    except SettingError as error:
        raise SettingError(prefix + error.setting, error.problem) from None
    written = {name: part.written for name, part in parts.items()}
    if isinstance(record, UsesModel):
        written["model"] = recorded_name(record)
    if isinstance(record, UserCode):
        written["target"] = record.recorded_target
    if isinstance(record, Tape):
        written["rounds"] = [name for name, _ in record.scripts]
    return Resolved(record, written)


def _record_list(settings: type, layers: list[Any], setting: str) -> Resolved:
    """A list replaces the one before it, and `stages.0.tapes=4` changes one of its items."""
    items: list[list[Any]] = []
    for layer in layers:
        if isinstance(layer, list) or means_none(layer):
            items = [[item] for item in layer] if isinstance(layer, list) else []
            continue
        if not isinstance(layer, Mapping):
            problem = f"must be a list, as in [{{NAME: VALUE}}], not {shown(layer)}"
            raise SettingError(setting, problem)
        for key, value in _entries(layer, setting):
            index, dot, rest = key.partition(".")
            if index not in map(str, range(len(items))):
                problem = f"is not a setting: {setting} is a list of {len(items)}, counted from 0"
                raise SettingError(f"{setting}.{index}", problem)
            items[int(index)].append({rest: value} if dot else value)
    parts = [resolve(settings, item, f"{setting}.{index}") for index, item in enumerate(items)]
    return Resolved([part.value for part in parts], [part.written for part in parts])


def _named_parts(settings: type, layers: list[Any], setting: str) -> Resolved:
    """Policies under the user's own keys, as in `policies.guide=fair policies.guide.depth=2`."""
    given: dict[str, list[Any]] = {}
    for layer in layers:
        for key, value in sorted(_entries(layer or {}, setting), key=_outermost_first):
            name, dot, rest = key.partition(".")
            given.setdefault(name, []).append({rest: value} if dot else value)
    parts = {name: resolve(settings, said, f"{setting}.{name}") for name, said in given.items()}
    values = {name: part.value for name, part in parts.items()}
    return Resolved(values, {name: part.written for name, part in parts.items()})


def _outermost_first(entry: tuple[str, Any]) -> int:
    """So `candidate=fair` comes before `candidate.depth=2`, in whichever order they were typed."""
    return len(setting_names(entry[0]))


def _entries(layer: Any, setting: str) -> list[tuple[str, Any]]:
    if not isinstance(layer, Mapping):
        problem = f"must hold settings, as in {setting}.NAME=VALUE, not {shown(layer)}"
        raise SettingError(setting, problem)
    return [(str(key), value) for key, value in layer.items()]


def _leaf(wanted: Any, layers: list[Any], setting: str) -> Any:
    if get_origin(wanted) is dict:
        given = {
            read_value(str, key, setting): read_value(get_args(wanted)[1], item, f"{setting}.{key}")
            for layer in layers
            for key, item in _entries({} if layer is None else layer, setting)
        }
        if "" in given:
            raise SettingError(setting, f"needs a name, as in {setting}.NAME=VALUE")
        return given
    value = layers[-1]
    if get_origin(wanted) is list:
        items = value if isinstance(value, list | tuple) else [] if means_none(value) else [value]
        return [read_value(get_args(wanted)[0], item, setting) for item in items]
    return read_value(wanted, "" if wanted is str and value is None else value, setting)
