"""Sorts layers by setting: from what they say about a record to what they say about its fields.

Later layers win. A layer that names a policy starts afresh from that policy's file, so nothing is
left over from the policy that it replaces.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, dataclass, fields, is_dataclass, replace
from functools import cache
from typing import Any, NamedTuple, get_args, get_origin

from drop7.errors import SettingError
from experiments.config import catalogue
from experiments.config.library import Library
from experiments.config.notation import Names, as_written, names_afresh, setting_names
from experiments.config.schema import GROUPS
from experiments.config.values import (
    DELETE,
    MANDATORY,
    TRUTH,
    Choice,
    Replacement,
    has_interpolation,
    listed_record,
    means_none,
    read_value,
    setting_types,
    shown,
    without_none,
)
from experiments.gates import Gate, shipped_gate
from experiments.gates.gate import GateSettings
from experiments.utils.text import suggest


class NoSuchSetting(SettingError):
    """A value was given for a setting that the chosen policy, or the like, does not have."""

    def covers(self, key: str) -> bool:
        """Whether the dotted `key` is that setting, or lies within it."""
        return f"{key}.".startswith(f"{self.setting}.")


class _SettingOfNone(NoSuchSetting):
    """Settings were given for a policy, or the like, that is none."""

    def covers(self, key: str) -> bool:
        return super().covers(key) and setting_names(key) != setting_names(self.setting)


@dataclass
class Node:
    """One setting, and what each layer says about it.

    Attributes:
        annotation: Its type.
        layers: The values given for it, lowest first.
        path: Its dotted name, as a tuple.
        defaults: How many of the layers are defaults, which `~key` leaves in place.
    """

    annotation: Any
    layers: list[Any]
    path: Names = ()
    defaults: int = 0

    @property
    def setting(self) -> str:
        """Its dotted name."""
        return ".".join(self.path)

    def since(self, index: int) -> "Node":
        """Return this node without the layers before `index`."""
        return Node(self.annotation, self.layers[index:], self.path, max(self.defaults - index, 0))

    def add(self, layer: Any, is_default: bool) -> None:
        """Put `layer` on top."""
        self.layers.append(layer)
        self.defaults += is_default


class Branch(NamedTuple):
    """A setting that holds others: `children` are the arguments of `kind`, a class, list or dict.

    `recorded` holds the name that chose it, if it is a policy, an evaluator or a method.
    """

    kind: type
    children: dict[str, Node]
    recorded: Mapping[str, str] = {}


def expand(node: Node, library: Library, evaluate: Callable[[str, Names], Any]) -> Branch | Node:
    """Return the parts of `node`, or a node whose last layer is its single value.

    That node has no layers if the setting is none. `evaluate` gives an interpolation's value.
    """
    wanted, optional = without_none(node.annotation)
    node = _without_markers(replace(node, layers=list(map(as_written, node.layers))), optional)
    if wanted in GROUPS or wanted is Gate:
        under, node = _from_last_name(node, GROUPS.get(wanted, "gate"))
        if has_interpolation(name := node.layers[0]):
            node.layers[0] = evaluate(name, node.path)
        if optional and means_none(node.layers[0]) and len(node.layers) == 1:
            return node.since(1)
        if wanted is Gate:
            return _gate(node, under, library)
        return _named(GROUPS[wanted], node, under, library, evaluate)
    is_record = isinstance(wanted, type) and is_dataclass(wanted)
    is_branch = is_record or listed_record(wanted) or get_origin(wanted) is dict
    if is_branch:
        node.layers = [evaluate(x, node.path) if has_interpolation(x) else x for x in node.layers]
    if optional:
        # Text can be the word "none", so only a real null clears it.
        cleared = _last(node, (lambda layer: layer is None) if wanted is str else means_none)
        node = node if cleared is None else node.since(cleared + 1)
        if not node.layers:
            return node
    if is_record:
        return _record(wanted, node)
    if item := listed_record(wanted):
        return _record_list(item, node)
    if is_branch:
        item = get_args(wanted)[1]
        return _named_parts(item, node) if item in GROUPS else _mapping(item, node)
    if not node.layers:
        raise SettingError(node.setting, "needs a value")
    return node


def _last(node: Node, test: Callable[[Any], bool]) -> int | None:
    return next((i for i in reversed(range(len(node.layers))) if test(node.layers[i])), None)


def _without_markers(node: Node, optional: bool) -> Node:
    """Apply each `~key`, and refuse a `???` for which only a default would stand in."""
    if (deleted := _last(node, lambda layer: layer is DELETE)) is not None:
        kept = [] if optional else node.layers[: node.defaults]
        node = Node(node.annotation, kept + node.layers[deleted + 1 :], node.path, len(kept))
    if _last(node, lambda layer: layer is MANDATORY) is None:
        return node
    given = Node(node.annotation, [], node.path)
    for index, layer in enumerate(node.layers):
        if layer is not MANDATORY:
            given.add(layer, index < node.defaults)
    if node.layers[-1] is MANDATORY and len(given.layers) == given.defaults:
        raise SettingError(node.setting, f"is mandatory (???); add {node.setting}=VALUE")
    return given


def _from_last_name(node: Node, group: str) -> tuple[list[Any], Node]:
    """Return the layers that go under the last name's file, and a node from that name onwards.

    A name starts afresh. But a choice of a defaults list is merged as in Hydra: over the settings
    that came before it, unless those were for another name of the user's.
    """
    under: list[Any] = []
    kept, is_preset = Node(node.annotation, [None], node.path, 1), True
    for index, layer in enumerate(node.layers):
        name, is_default = kept.layers[0], index < node.defaults
        if isinstance(layer, Replacement):
            kept.layers[0] = Choice(layer) if isinstance(name, Choice) else str(layer)
        elif _is_name(layer, group, after=name):
            under = []
            if isinstance(layer, Choice) and group == "gate" and isinstance(name, Mapping):
                under = kept.layers
            elif isinstance(layer, Choice) and is_preset:
                under = kept.layers[1:]
            kept = Node(node.annotation, [layer], node.path, is_default)
            is_preset = is_default and not isinstance(layer, Choice)
        else:
            kept.add(layer, is_default)
    return under, kept


def _is_name(layer: Any, group: str, after: Any) -> bool:
    if not isinstance(layer, Mapping):
        return True
    return names_afresh(group, layer) and not (group == "gate" and isinstance(after, Choice))


def _over_files(node: Node, files: list[Any], under: list[Any]) -> Node:
    """Lay `node` over a name's `files`. Those come first even so, as what `~key` goes back to."""
    layers = [*files, *under, *files * bool(under), *node.layers]
    return Node(node.annotation, layers, node.path, len(files) + (0 if under else node.defaults))


def _named(
    group: str, node: Node, under: list[Any], library: Library, evaluate: Callable[..., Any]
) -> Branch:
    """A policy, an evaluator or a method, whose name is in the first layer of `node`."""
    first = node.layers[0]
    if callable(first):  # a user's function or class, from Python
        first = {group: "python", "target": first}
    node.layers[0] = first if isinstance(first, Mapping) else {group: first}
    node.layers, under = list(map(dict, node.layers)), list(map(dict, under))
    name = node.layers[0].pop(group, None)
    name = evaluate(name, (*node.path, group)) if has_interpolation(name) else name
    if means_none(name) or name is MANDATORY:
        example = f"{node.setting}={catalogue.names(group)[0]}"
        unset = "has settings but is none; it " if any(node.layers) and name != MANDATORY else ""
        error = _SettingOfNone if unset else SettingError
        raise error(node.setting, f"{unset}needs the name of a {group}, as in {example}")
    settings, files, recorded = library.entry(group, name, node.setting)
    node = _over_files(node, files, under)
    for label in [layer.pop("label") for layer in node.layers if "label" in layer]:
        recorded["label"] = read_value(str, label, f"{node.setting}.label")
    owner = f" of {group} {recorded.get('label', recorded[group])}"
    return _record(settings, node, owner)._replace(recorded=recorded)


def _gate(node: Node, under: list[Any], library: Library) -> Branch:
    name, files = node.layers[0], []
    if not isinstance(name, Mapping):
        node = node.since(1)
        if str(name) in catalogue.shipped_files("gate"):
            files = [shipped_gate(str(name)).to_config()]
        elif not means_none(name):  # it has its file's name, and not that of its parent
            *parents, own = library.layers("gate", name, node.setting)
            files = [*parents, {"name": name}, own]
    node = _over_files(node, files, under)
    for index, layer in enumerate(node.layers):
        if (switch := TRUTH.get(str(layer.get("sequential")).lower())) is not None:
            node.layers[index] = {**layer, "sequential": {} if switch else None}
    return _record(GateSettings, node)


@cache
def _members(settings: type) -> list[tuple[str, Any, list[Any]]]:
    """Return the name and type of each field of `settings`, and its default as a list of layers."""
    types, members = setting_types(settings), []
    for member in fields(settings):
        default = member.default if member.default_factory is MISSING else member.default_factory()
        layers = [] if default is MISSING else [as_written(default)]
        members.append((member.name, types[member.name], layers))
    return members


def _record(settings: Any, node: Node, owner: str = "") -> Branch:
    children = {
        name: Node(annotation, [*layers], (*node.path, name), len(layers))
        for name, annotation, layers in _members(settings)
    }
    for index, layer in enumerate(node.layers):
        if "kind" in children and not isinstance(layer, Mapping):  # as in backend=dask
            layer = {"kind": layer}
        for name, value in _parts(layer, node):
            if name not in children:
                prefix = f"{node.setting}." if node.path else ""
                problem = f"is not a setting{owner}; {suggest(name, children, prefix=prefix)}"
                raise NoSuchSetting(prefix + name, problem)
            children[name].add(value, index < node.defaults)
    return Branch(settings, children)


def _record_list(settings: type, node: Node) -> Branch:
    """A list replaces the one before it, and `stages.0.tapes=4` changes one of its items."""
    items: dict[str, Node] = {}
    for index, layer in enumerate(node.layers):
        if isinstance(layer, list) or means_none(layer):
            layer = {str(i): x for i, x in enumerate(layer)} if isinstance(layer, list) else {}
            items = {place: Node(settings, [], (*node.path, place)) for place in layer}
        elif not isinstance(layer, Mapping):
            problem = f"must be a list, as in [{{NAME: VALUE}}], not {shown(layer)}"
            raise SettingError(node.setting, problem)
        for place, value in _parts(layer, node):
            if place not in items:
                problem = f"{node.setting} is a list of {len(items)}, counted from 0"
                raise SettingError(f"{node.setting}.{place}", f"is not a setting: {problem}")
            items[place].add(value, index < node.defaults)
    return Branch(list, items)


def _named_parts(settings: type, node: Node) -> Branch:
    """Policies under keys of the user's choice, as in `KEY=fair KEY.depth=2`."""
    parts: dict[str, Node] = {}
    for layer in node.layers:
        for name, value in _parts(layer or {}, node):
            parts.setdefault(name, Node(settings, [], (*node.path, name))).add(value, False)
    return Branch(dict, {key: x for key, x in parts.items() if x.layers[-1] is not DELETE})


def _mapping(item: Any, node: Node) -> Branch:
    """Tags, or a user's arguments. Their keys are free, and may hold dots."""
    children: dict[str, Node] = {}
    for layer in node.layers:
        if layer is None:
            children, layer = {}, {}
        for key, value in _entries(layer, node):
            if not read_value(str, key, node.setting):
                raise SettingError(node.setting, f"needs a name, as in {node.setting}.NAME=VALUE")
            children.setdefault(key, Node(item, [], (*node.path, key))).add(value, False)
    return Branch(dict, {key: x for key, x in children.items() if x.layers[-1] is not DELETE})


def _parts(layer: Any, node: Node) -> Iterator[tuple[str, Any]]:
    """Yield what `layer` says by field: `candidate=fair` first, and then `candidate.depth=2`."""
    for key, value in sorted(_entries(layer, node), key=lambda item: len(setting_names(item[0]))):
        name, dot, rest = key.partition(".")
        yield name, {rest: value} if dot else value


def _entries(layer: Any, node: Node) -> list[tuple[str, Any]]:
    if not isinstance(layer, Mapping):
        problem = f"must hold settings, as in {node.setting}.NAME=VALUE, not {shown(layer)}"
        raise SettingError(node.setting, problem)
    return [(str(key), value) for key, value in layer.items()]
