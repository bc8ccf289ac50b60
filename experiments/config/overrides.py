"""`KEY=VALUE` words from the command line, in Hydra's grammar, and the axes of a sweep."""

import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import combinations, islice, takewhile
from math import prod
from typing import Any, NamedTuple

from hydra.core.override_parser import types as grammar
from hydra.core.override_parser.overrides_parser import OverridesParser, create_functions
from hydra.errors import HydraException

from drop7.errors import SettingError
from experiments.config import catalogue
from experiments.config.files import read_yaml
from experiments.config.notation import Names, as_written, group_of, names_afresh, setting_names
from experiments.config.schema import COMMAND_SETTINGS
from experiments.config.values import DELETE, Layer, means_none, shown
from experiments.utils.nested import flatten

MAX_VARIANTS = 10_000

# Taken as typed and never swept, so that commas, brackets and `=` need no quoting for Hydra.
_FREE_TEXT = re.compile(r"name|notes|tags\..*")
_PLACES = re.compile(r"results_dir|backend\.address|tracking\.(uri|experiment)")
_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")


class Override(NamedTuple):
    """One override.

    Attributes:
        prefix: "~", "+" or nothing. Hydra's `++` is the same as nothing here.
        group: The dotted setting, or the group of files, that it names.
        package: What follows an `@`, as in `policy@candidate`.
        values: Its value, or those that it sweeps.
    """

    prefix: str
    group: str
    package: str | None
    values: list[Any]

    @classmethod
    def of(cls, left: str, values: list[Any]) -> "Override":
        """Return the override that has `left` before its `=`."""
        target = left.lstrip("+~")
        prefix = "~" if left.startswith("~") else "+" * (left == f"+{target}")
        found = re.fullmatch(r"([^.@]+)@(.*)", target)  # the key of a tag may hold an @
        group, package = found.groups() if found else (target, None)
        return cls(prefix, group, None if package == group else package, values)

    @property
    def target(self) -> str:
        """What a defaults list calls it."""
        return self.group if self.package is None else f"{self.group}@{self.package}"

    @property
    def key(self) -> str:
        """The setting that it gives: `candidate`, for `policy@candidate`."""
        return self.package if self.package and self.group in catalogue.GROUP_NAMES else self.target

    @property
    def value(self) -> Any:
        """Its first value."""
        return self.values[0]


def read_override(word: str, *, multirun: bool) -> Override:
    """Read `word`. Only with `multirun` can it list several values."""
    left, equals, text = word.partition("=")
    override = Override.of(left, [DELETE])
    if not override.key or not (equals or override.prefix == "~"):
        raise SettingError(shown(word), "an override is SETTING=VALUE, as in seeds.games=32")
    if override.prefix != "~":
        return override._replace(values=_values(override.key, text, multirun))
    if text not in ("", "null"):
        raise SettingError(override.key, f"cannot be deleted by its value; write {left}")
    return override


def parse_overrides(
    words: Iterable[str], *, multirun: bool
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """Return the settings that `words` give one value, and those that they give several."""
    given = {each.key: each.values for each in (read_override(x, multirun=multirun) for x in words)}
    fixed = {key: values[0] for key, values in given.items() if len(values) == 1}
    return fixed, {key: values for key, values in given.items() if key not in fixed}


def as_layer(overrides: Iterable[Override]) -> Layer:
    """Return what `overrides` say, by dotted key, when each is applied in its turn.

    Within a layer a name comes before its settings, so `candidate.depth=2 candidate=fair` has both.
    """
    layer: Layer = {}
    for override in overrides:
        _put(layer, override.key, override.value)
    return layer


def _put(layer: Layer, key: str, value: Any) -> None:
    is_mapping = isinstance(value, Mapping)
    if is_mapping and key != "sweep" and not names_afresh(group_of(key) or "policy", value):
        for name, item in value.items():
            _put(layer, f"{key}.{name}", item)
        if not value:
            layer.setdefault(key, value)
        return
    undone = list(flatten(value, f"{key}.")) if is_mapping else []
    if value is DELETE or isinstance(value, list) or means_none(value):
        undone = [inner for inner in layer if inner.startswith(f"{key}.")]
    for old in (key, *undone):
        layer.pop(old, None)
    layer[key] = value


def _values(key: str, text: str, multirun: bool) -> list[Any]:
    if quoted := _QUOTED.fullmatch(text):
        return [quoted[1] or quoted[2] or ""]
    if _FREE_TEXT.fullmatch(key):
        return [text]
    if text == "???":
        raise SettingError(key, "is mandatory (???); give it a value")
    if _PLACES.fullmatch(key):
        return [None if key == "tracking.uri" and (not text or means_none(text)) else text]
    bracketed = text.startswith(("[", "{"))
    parsed = _parse(text) if multirun or bracketed else None
    if parsed and multirun and parsed.is_discrete_sweep():
        return _sweep(key, parsed.value())
    if not bracketed or (key.endswith((".model", ".target")) and not multirun):
        return [text]
    if parsed and not parsed.is_sweep_override():
        return [_plain(parsed.value())]
    return [read_yaml(text, key)]  # Hydra's grammar has no room for `[paired.lower > 0]`


def _parse(text: str) -> grammar.Override | None:
    functions = create_functions()
    sort = functions.functions["sort"]
    # Hydra sorts a range by moving its ends, which gives other values unless the step divides it.
    functions.functions["sort"] = lambda *values, **named: sort(
        *map(_listed, values), **{name: _listed(value) for name, value in named.items()}
    )
    try:
        return OverridesParser(functions).parse_override(f"key={text}")
    except (HydraException, RecursionError, ValueError):
        return None


def _listed(sweep: Any) -> Any:
    """Turn a range into a choice. It counts in decimals, so that 0.65 + 0.05 is 0.7."""
    if not isinstance(sweep, grammar.RangeSweep):
        return sweep
    numbers = sweep.start, sweep.stop, sweep.step
    start, stop, step = (Decimal(str(number)) for number in numbers)
    steps = (start + index * step for index in range(MAX_VARIANTS + 1))
    values = takewhile(lambda value: (stop - value) * step > 0, steps)
    is_whole = all(isinstance(number, int) for number in numbers)
    return grammar.ChoiceSweep(list=[int(x) if is_whole else float(x) for x in values])


def _sweep(key: str, sweep: Any) -> list[Any]:
    if isinstance(sweep, grammar.Glob):
        if not (group := group_of(key)):
            raise SettingError(key, "takes no name for glob() to match; list the values, as in a,b")
        return sweep.filter(catalogue.names(group))
    try:
        return _plain(_listed(sweep).list)
    except ArithmeticError:
        raise SettingError(key, "cannot be swept over a range that is not finite") from None


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value.text if isinstance(value, grammar.QuotedString) else value


def listed_axes(sweep: Any, prefix: str = "") -> dict[str, Override]:
    """Return the axes of a file's `sweep:`, by setting. Text lists values as an override does."""
    if (means_none(sweep) or sweep is DELETE) and not prefix:
        return {}
    if not isinstance(sweep, Mapping):
        raise SettingError(
            f"sweep.{prefix}".rstrip("."),
            f"must list values, as in sweep: {{candidate.tapes: [7, 49]}}, not {shown(sweep)}",
        )
    axes: dict[str, Override] = {}
    for name, values in sweep.items():
        axis = Override.of(f"{prefix}{name}", [])
        if isinstance(values, str) and (parsed := _parse(values)) and parsed.is_discrete_sweep():
            values = _sweep(axis.key, parsed.value())
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            axes |= listed_axes(values, f"{prefix}{name}.")
        else:
            axes[axis.key] = axis._replace(values=list(islice(values, MAX_VARIANTS + 1)))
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
