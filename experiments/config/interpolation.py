"""Evaluates `${...}` with OmegaConf's grammar.

The only resolvers are `oc.env` and `now`. OmegaConf's global registry, to which an application may
have added one that runs code, is never consulted.
"""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from omegaconf.errors import OmegaConfBaseException
from omegaconf.grammar_parser import parse
from omegaconf.grammar_visitor import GrammarVisitor
from omegaconf.resolvers.oc import env

from drop7.errors import SettingError
from experiments.config.models import models_beside
from experiments.config.notation import Names
from experiments.config.values import Verbatim, shown

MAX_LENGTH = 2_000  # characters in one value that has an interpolation
MAX_CHAIN = 16  # references that lead from one to the next
MAX_REFERENCES = 1_000  # in one run
MAX_OUTPUT = 100_000  # characters that one run's interpolations may read and give

_parsed = lru_cache(MAX_REFERENCES)(parse)  # each variant of a sweep has the same texts


class Template(str):
    """Text from a file in which `${...}` is evaluated even where the setting is text."""

    folder: Path  # of that file


def as_templates(value: Any, folder: Path) -> Any:
    """Return the settings `value` of a file in `folder`, with each `${...}` as a `Template`."""
    if isinstance(value, Mapping):
        return {key: as_templates(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [as_templates(item, folder) for item in value]
    if has_interpolation(value):
        value = Template(value)
        value.folder = folder
    return value


def has_interpolation(value: object) -> bool:
    """Return whether `value` is text that holds `${`, and is not from a saved config."""
    return isinstance(value, str) and "${" in value and not isinstance(value, Verbatim)


class Interpolator:
    """Evaluates the interpolations of one run, within limits on their number and size.

    Args:
        look_up: Gives the final value of a setting, or raises `LookupError` with advice.
        now: The time that `${now:FORMAT}` shows.
    """

    def __init__(self, look_up: Callable[[Names], Any], now: datetime) -> None:
        self._look_up = look_up
        self._resolvers: dict[str, Callable[..., Any]] = {"oc.env": env, "now": now.strftime}
        self._chain: list[str] = []
        self._references = self._output = 0

    def evaluate(self, text: str, path: Names) -> Any:
        """Return the value of `text`, which was given for the setting at `path`."""
        setting = ".".join(path)
        if setting in self._chain:
            cycle = " -> ".join([*self._chain[self._chain.index(setting) :], setting])
            raise SettingError(setting, f"refers to itself: {cycle}")
        if len(self._chain) >= MAX_CHAIN:
            raise SettingError(self._chain[0], f"leads through over {MAX_CHAIN} references")
        if len(text) > MAX_LENGTH:
            raise SettingError(setting, f"has ${{...}} and over {MAX_LENGTH:,} characters")
        visitor = GrammarVisitor(
            lambda key, _: self._referred(self._look_up(_absolute(key, path))),
            lambda name, args, **_: self._referred(self._call(name, args)),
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

    def _referred(self, value: Any) -> Any:
        self._references += 1
        return self._counted(value)

    def _counted(self, value: Any) -> Any:
        self._output += len(str(value))
        if self._references > MAX_REFERENCES or self._output > MAX_OUTPUT:
            limits = f"{MAX_REFERENCES:,} references or {MAX_OUTPUT:,} characters"
            raise SettingError(self._chain[0], f"takes interpolation over the limit of {limits}")
        return value


def _absolute(key: str, path: Names) -> Names:
    """Return the setting that `key` means at `path`: `.depth` is a sibling, `..tapes` one up."""
    ups = len(key) - len(key.lstrip("."))
    return (*(path[:-ups] if ups else ()), *re.findall(r"[^.\[\]]+", key))
