"""Builds checked settings objects from layers, and evaluates their interpolations on the way.

`${...}` is read with OmegaConf's grammar. The only resolvers are `oc.env` and `now`: OmegaConf's
global registry, to which an application may have added one that runs code, is never consulted.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple, get_args, get_origin

from omegaconf.errors import OmegaConfBaseException
from omegaconf.grammar_parser import parse
from omegaconf.grammar_visitor import GrammarVisitor
from omegaconf.resolvers.oc import env

from drop7.errors import SettingError
from experiments.config.library import Library
from experiments.config.merge import Branch, Node, expand
from experiments.config.models import models_beside, recorded_name
from experiments.config.notation import Names, brief, with_paths
from experiments.config.schema import Tape
from experiments.config.values import (
    MAX_CHARACTERS,
    MAX_DEPTH,
    MAX_SETTINGS,
    Template,
    has_interpolation,
    means_none,
    read_value,
    shown,
    without_none,
)
from experiments.gates.gate import GateSettings
from experiments.utils.text import suggest
from policies.later import unsaved
from policies.learned.settings import UsesModel
from policies.rollout.setting_groups import Expected
from policies.rollout.settings import RolloutSettings
from policies.user.settings import UserCode

_parsed = lru_cache(1000)(parse)  # each variant of a sweep has the same texts


class Interpolator:
    """Evaluates the interpolations of one run.

    Args:
        look_up: Gives the final value of a setting, or raises `LookupError` with advice.
        now: The time that `${now:FORMAT}` shows.
    """

    def __init__(self, look_up: Callable[[Names], Any], now: datetime) -> None:
        self._look_up = look_up
        self._resolvers: dict[str, Callable[..., Any]] = {"oc.env": env, "now": now.strftime}
        self._chain: list[str] = []
        self._characters = 0

    def evaluate(self, text: str, path: Names) -> Any:
        """Return the value of `text`, which was given for the setting at `path`."""
        setting = ".".join(path)
        if setting in self._chain:
            cycle = " -> ".join([*self._chain[self._chain.index(setting) :], setting])
            raise SettingError(setting, f"refers to itself: {cycle}")
        if len(self._chain) >= MAX_DEPTH:
            raise SettingError(self._chain[0], f"leads through over {MAX_DEPTH} references")
        visitor = GrammarVisitor(
            lambda key, _: self._counted(self._look_up(_absolute(key, path))),
            lambda name, args, **_: self._counted(self._call(name, args)),
            memo=None,
        )
        self._chain.append(setting)
        try:
            value = visitor.visit(_parsed(self._counted(text)))
        except SettingError:
            raise
        except (OmegaConfBaseException, LookupError, ValueError, RecursionError) as error:
            problem = " ".join(str(error.args[0]).split())[:300]
            raise SettingError(setting, f"cannot evaluate {shown(text)}: {problem}") from None
        finally:
            self._chain.pop()
        # A path that is copied from another setting is already relative to its own file.
        if isinstance(text, Template) and not re.fullmatch(r"\$\{[^:{}]*\}", text):
            return models_beside(value, text.folder, setting)
        return value

    def _call(self, name: str, arguments: tuple[Any, ...]) -> Any:
        if name not in self._resolvers:
            raise ValueError(f"{name} is not allowed; the resolvers are oc.env and now")
        try:
            return self._resolvers[name](*arguments)
        except TypeError:
            raise ValueError("write ${oc.env:NAME,default} or ${now:FORMAT}") from None

    def _counted(self, value: Any) -> Any:
        self._characters += len(str(value))
        if self._characters > MAX_CHARACTERS:
            problem = f"takes interpolation over the limit of {MAX_CHARACTERS:,} characters"
            raise SettingError(self._chain[0], problem)
        return value


def _absolute(key: str, path: Names) -> Names:
    """Return the setting that `key` means at `path`: `.depth` is a sibling, `..tapes` one up."""
    ups = len(key) - len(key.lstrip("."))
    return (*(path[:-ups] if ups else ()), *re.findall(r"[^.\[\]]+", key))


class Resolved(NamedTuple):
    """A checked setting, in two forms."""

    value: Any  # as the program uses it
    resolved: Any  # as a run's config.yaml says it, with nothing left to a default


def resolve(annotation: Any, layers: list[Any], setting: str = "") -> Resolved:
    """Merge and check what `layers` say about the one `setting`, whose type is `annotation`."""
    return Resolver().resolve(annotation, layers, setting)


class Resolver:
    """Resolves the variants of one job. A part that they have in common is built only once.

    Attributes:
        library: The files that names refer to.
        referred_to: The settings that interpolations have asked for.
    """

    def __init__(self) -> None:
        self.library = Library()
        self.referred_to: set[str] = set()
        self._now = datetime.now()
        self._shared: dict[tuple[Names, Any, str], Resolved] = {}
        self._evaluations = 0

    def resolve(self, annotation: Any, layers: list[Any], setting: str = "") -> Resolved:
        """As the function `resolve`. The first of the `layers` holds the defaults."""
        self._root = Node(annotation, layers, (setting,) if setting else (), defaults=1)
        self._interpolator = Interpolator(self._look_up, self._now)
        self._settings = 0
        self._expanded: dict[Names, Branch | Node] = {}  # for interpolations to look into
        return self._resolve(self._root)

    def _resolve(self, node: Node) -> Resolved:
        self._settings += 1
        if len(node.path) > MAX_DEPTH:
            problem = f"is nested over the limit of {MAX_DEPTH} levels"
            raise SettingError(node.setting, f"{problem}; does a policy name itself?")
        if self._settings > MAX_SETTINGS:
            raise SettingError(node.path[0], f"takes the run over {MAX_SETTINGS:,} settings")
        key = node.path, node.annotation, repr(node.layers)
        if key in self._shared:
            return self._shared[key]
        before = self._evaluations
        found = self._expanded[node.path] = expand(node, self.library, self._evaluate)
        resolved = self._leaf(found) if isinstance(found, Node) else self._branch(found, node)
        if self._evaluations == before:  # otherwise it may depend on what a sweep varies
            self._shared[key] = resolved
        return resolved

    def _branch(self, branch: Branch, node: Node) -> Resolved:
        parts = {name: self._resolve(child) for name, child in branch.children.items()}
        values = {name: part.value for name, part in parts.items()}
        written = {name: part.resolved for name, part in parts.items()}
        if branch.kind is list:
            return Resolved(list(values.values()), list(written.values()))
        try:
            record = branch.kind(**values)
        except SettingError as error:
            raise SettingError(".".join([*node.path, error.setting]), error.problem) from None
        if isinstance(record, GateSettings):
            return Resolved(gate := record.build(), gate.to_config())
        for name in unsaved(record) if is_dataclass(record) else ():
            written.pop(name, None)
        if isinstance(record, UsesModel):
            written["model"] = recorded_name(record)
        if isinstance(record, UserCode):
            written["target"] = record.recorded_target
        if isinstance(record, RolloutSettings):  # which has settled what `auto` means for it
            written["outcome"] = written["outcome"] | {"expected": record.outcome.expected}
        if isinstance(record, Tape):
            written["rounds"] = [name for name, _ in record.scripts]
        return Resolved(record, {**branch.recorded, **written})

    def _leaf(self, node: Node) -> Resolved:
        wanted, optional = without_none(node.annotation)
        is_list = get_origin(wanted) is list
        item = get_args(wanted)[0] if is_list else wanted
        value = self._evaluated(node.layers[-1], item, node.path) if node.layers else None
        if optional and (value is None if wanted is str else means_none(value)):
            return Resolved(None, None)
        if is_list:
            items = value if isinstance(value, list) else [] if means_none(value) else [value]
            value = [read_value(item, each, node.setting) for each in items]
        else:
            value = read_value(item, "" if item is str and value is None else value, node.setting)
        return Resolved(value, value)

    def _evaluated(self, value: Any, wanted: Any, path: Names) -> Any:
        if isinstance(value, list):
            return [self._evaluated(x, wanted, (*path, str(i))) for i, x in enumerate(value)]
        if isinstance(value, Template) or (
            has_interpolation(value) and wanted in (int, float, bool, Expected)
        ):
            return self._evaluate(value, path)
        return value

    def _evaluate(self, text: str, path: Names) -> Any:
        self._evaluations += 1
        return self._interpolator.evaluate(text, path)

    def _look_up(self, path: Names) -> Any:
        """Return the final value of the setting at `path`, resolving no more than that needs."""
        self.referred_to.add(".".join(path))
        node, rest = self._root, path[len(self._root.path) :]
        while rest:
            if not (found := self._expanded.get(node.path)):
                found = self._expanded[node.path] = expand(node, self.library, self._evaluate)
            if isinstance(found, Node):
                raise LookupError(f"{node.setting} holds no settings")
            whole = ".".join(rest)  # the key of a tag may hold dots
            name, rest = (whole, ()) if whole in found.children else (rest[0], rest[1:])
            if name in found.recorded and not rest:
                return found.recorded[name]
            if name not in found.children:
                prefix = f"{node.setting}." if node.path else ""
                advice = suggest(name, found.children, prefix=prefix)
                raise LookupError(f"there is no setting {prefix}{name}; {advice}")
            node = found.children[name]
        value = with_paths(*self._resolve(node))
        return _Settings(value) if isinstance(value, Mapping) else value


class _Settings(dict[str, Any]):
    """A group of settings that was referred to. Within text, a policy or a gate shows its name."""

    def __str__(self) -> str:
        keys = ("label", "policy", "evaluator", "method", "name")
        return next((str(self[key]) for key in keys if key in self), None) or brief(self)
