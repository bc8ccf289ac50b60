"""Evaluates `${...}` with OmegaConf's grammar.

The only resolvers are `oc.env` and `now`. OmegaConf's global registry, to which an application may
have added one that runs code, is never consulted.
"""

import re
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Any

from omegaconf.errors import OmegaConfBaseException
from omegaconf.grammar_parser import parse
from omegaconf.grammar_visitor import GrammarVisitor
from omegaconf.resolvers.oc import env

from drop7.errors import SettingError
from experiments.config.models import models_beside
from experiments.config.notation import Names
from experiments.config.values import MAX_CHARACTERS, MAX_DEPTH, Template, shown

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
