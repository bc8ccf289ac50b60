"""`KEY=VALUE` words from the command line, with Hydra's grammar for lists and sweeps."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, islice
from math import prod
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, QuotedString, RangeSweep
from hydra.errors import HydraException

from drop7.errors import SettingError
from experiments.config import catalogue
from experiments.config.compose import Replacement
from experiments.config.files import read_yaml
from experiments.config.notation import Names, as_written, group_of, setting_names
from experiments.config.schema import COMMAND_SETTINGS
from experiments.config.values import means_none, shown

MAX_VARIANTS = 10_000
DELETE = object()  # the value that `~key` gives its setting

# Taken as typed and never swept, so that commas, brackets and `=` need no quoting for Hydra.
_FREE_TEXT = re.compile(
    r"name|notes|results_dir|backend\.address|tracking\.(uri|experiment)|tags\..*"
)
_GROUP_AT = re.compile(rf"[+~]*({'|'.join(catalogue.GROUP_NAMES)})@")  # as in policy@candidate
# Hydra's `+` adds a key, and here excuses no misspelling.
_PREFIX = re.compile(rf"^({_GROUP_AT.pattern}|[+~]*)")
_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")


def parse_overrides(
    words: Iterable[str], *, multirun: bool
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """Return the settings that `words` give one value, and those that they give several.

    The last word on a setting wins. Only with `multirun` can a word list several values.
    """
    choices: dict[str, list[Any]] = {}
    for word in words:
        key, equals, text = word.partition("=")
        deletes, as_hydra, key = key.startswith("~"), _GROUP_AT.match(key), _PREFIX.sub("", key)
        if not key or not (equals or deletes):
            raise SettingError(shown(word), "an override is SETTING=VALUE, as in seeds.games=32")
        choices[key] = [DELETE] if deletes else _values(key, text, multirun)
        if as_hydra:
            choices[key] = [Replacement(x) if isinstance(x, str) else x for x in choices[key]]
    fixed = {key: values[0] for key, values in choices.items() if len(values) == 1}
    return fixed, {key: values for key, values in choices.items() if key not in fixed}


def _values(key: str, text: str, multirun: bool) -> list[Any]:
    if quoted := _QUOTED.fullmatch(text):
        return [quoted[1] or quoted[2] or ""]
    if key == "tracking.uri" and (not text or means_none(text)):
        return [None]
    if _FREE_TEXT.fullmatch(key):
        return [text]
    bracketed = text.startswith(("[", "{"))
    override = _parse(text) if multirun or bracketed else None
    if override and multirun and override.is_discrete_sweep():
        return _sweep(key, override)
    if not bracketed or (key.endswith((".model", ".target")) and not multirun):
        return [text]
    if override and not override.is_sweep_override():
        return [_plain(override.value())]
    return [read_yaml(text, key)]  # Hydra's grammar has no room for `[paired.lower > 0]`


def _parse(text: str) -> Override | None:
    try:
        return OverridesParser.create().parse_override(f"key={text}")
    except (HydraException, RecursionError, ValueError):
        return None


def _sweep(key: str, override: Override) -> list[Any]:
    values = override.value()
    if isinstance(values, Glob):
        if not (group := group_of(key)):
            raise SettingError(key, "takes no name for glob() to match; list the values, as in a,b")
        return values.filter(catalogue.names(group))
    if isinstance(values, RangeSweep):
        values.shuffle = False  # Hydra would list the whole range first, however long
    try:
        return [_plain(value) for value in islice(override.sweep_iterator(), MAX_VARIANTS + 1)]
    except (ValueError, ArithmeticError) as error:
        raise SettingError(key, f"cannot be swept over these values: {error}") from None


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def listed_axes(sweep: Any, fixed: Mapping[str, Any], prefix: str = "") -> dict[str, list[Any]]:
    """Return the axes of a file's `sweep:`, less the settings that are `fixed` by overrides."""
    if means_none(sweep) and not prefix:
        return {}
    if not isinstance(sweep, Mapping):
        raise SettingError(
            f"sweep.{prefix}".rstrip("."),
            f"must list values, as in sweep: {{candidate.tapes: [7, 49]}}, not {shown(sweep)}",
        )
    axes: dict[str, list[Any]] = {}
    for key, values in sweep.items():
        setting = f"{prefix}{key}"
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            axes |= listed_axes(values, fixed, setting + ".")
        elif setting not in fixed:
            axes[setting] = list(islice(values, MAX_VARIANTS + 1))
    return axes


def check_axes(axes: dict[str, list[Any]]) -> None:
    """Refuse `axes` that are empty, make too many variants, or vary what cannot be varied."""
    for key, values in axes.items():
        if key.partition(".")[0] in (*COMMAND_SETTINGS, "name", "sweep", "format"):
            raise SettingError(key, "cannot be swept: all the variants of a sweep share it")
        if not values:
            raise SettingError(key, "is swept over no values")
    if prod(map(len, axes.values())) > MAX_VARIANTS:
        raise SettingError("sweep", f"is over the limit of {MAX_VARIANTS:,} variants")


def check_clashes(fixed: Mapping[str, Any], axes: Mapping[str, list[Any]]) -> None:
    """Raise `SettingError` if an axis of `axes` sets what another, or a `fixed` override, sets.

    `candidate=a,b candidate.depth=2` is no clash, since neither name gives a depth.
    """
    given = {key: [value] for key, value in fixed.items()} | dict(axes)
    sets = {
        key: {names for value in values for names in _settings(key, value)}
        for key, values in given.items()
    }
    in_order_applied = sorted(given, key=lambda key: len(setting_names(key)))
    for first, second in combinations(in_order_applied, 2):
        if first not in axes and second not in axes:
            continue
        undone = (old for old in sets[first] for new in sets[second] if old[: len(new)] == new)
        if names := min(undone, default=None):
            axis, other = (first, second) if first in axes else (second, first)
            raise SettingError(
                other, f"clashes with the sweep over {axis}: both set {'.'.join(names)}"
            )


def _settings(key: str, value: Any) -> Iterator[Names]:
    value = as_written(value)
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _settings(f"{key}.{name}", item)
    else:
        yield setting_names(key)
