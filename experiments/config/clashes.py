"""Refuses an override and a sweep axis that would silently undo each other."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

from drop7.errors import SettingError
from experiments.config.dotted import Names, setting_names
from experiments.config.resolve import as_written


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
