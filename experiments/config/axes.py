"""The axes of a sweep: the settings that it varies, each with its values."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, islice
from math import prod
from typing import Any

from drop7.errors import SettingError
from experiments.config.dotted import Names, setting_names
from experiments.config.overrides import MAX_VARIANTS
from experiments.config.schema import COMMAND_SETTINGS
from experiments.config.values import means_none, shown
from experiments.config.written import as_written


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
