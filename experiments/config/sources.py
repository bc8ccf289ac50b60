"""Gathers what a command was given into layers, and works out the variants of a sweep."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from drop7.errors import SettingError
from drop7.rules import Rules
from experiments.config import library
from experiments.config.compose import MAX_INCLUDES, Choice, compose, refuse_hydra_settings
from experiments.config.files import read_file
from experiments.config.models import models_beside
from experiments.config.notation import brief, group_of, with_paths
from experiments.config.overrides import (
    DELETE,
    check_axes,
    check_clashes,
    listed_axes,
    parse_overrides,
)
from experiments.config.resolve import Resolver
from experiments.config.saved import result_beside, saved_layer
from experiments.config.schema import COMMAND_SETTINGS, KINDS, Seeds, Tracking
from experiments.config.values import Layer, means_none, read_value, shown
from experiments.utils.nested import flatten
from experiments.utils.spelling import suggest
from policies.user.importing import forget_modules

FORMAT = 1  # of config.yaml


class _Variant(Protocol):
    @property
    def config(self) -> Any: ...
    @property
    def written(self) -> Layer: ...
    @property
    def varied(self) -> Layer: ...


V = TypeVar("V", bound=_Variant)


@dataclass(frozen=True)
class Variants(Generic[V]):
    """All that one command is to do.

    Attributes:
        variants: One for each combination of the swept values, or a single one.
        swept: The settings that vary.
        warnings: What the user should be told about the settings.
        saved: The config file, if it lies in a folder that drop7 saved.
    """

    variants: list[V]
    swept: list[str]
    warnings: tuple[str, ...] = ()
    saved: Path | None = None


class Sources:
    """The layers of one command: its defaults, an experiment, `file`, `settings` and `overrides`.

    Args:
        schema: The class of the command's settings. Experiments apply if it has a candidate.
        command: The file of `conf/` that holds its defaults.
        file: The user's config file.
        overrides: Words such as "seeds.games=8".
        multirun: Whether an override may list several values.
        settings: Top-level settings from Python.

    Attributes:
        axes: The values of each swept setting.
        name: The name of the file or else of the experiment, if there is one.
        saved: `file`, if it lies in a folder that drop7 saved.
        resolver: Turns the layers of a variant into settings.
    """

    def __init__(
        self,
        schema: type,
        command: str,
        file: Path | None,
        overrides: Iterable[str],
        multirun: bool = False,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.resolver = Resolver()
        self.saved = file if file and result_beside(file) else None
        self._defaults = library.defaults(command)
        self._keys = [member.name for member in fields(schema)]
        self._directions = ["experiment"] * ("candidate" in self._keys) + ["sweep", "format"]
        fixed, swept = parse_overrides(overrides, multirun=multirun)
        self._given = [*(self._read(file) if file else []), dict(settings or {}), fixed]
        self._check_keys(swept)
        self._on_experiment = cache(self._layers_on)
        self._layers, sweep, experiment = self._layers_on(*swept.get("experiment", [])[:1])
        self.axes = listed_axes(sweep, fixed) | swept
        check_axes(self.axes)
        check_clashes(fixed, self.axes)
        self.name = file.stem if file else None if "experiment" in self.axes else experiment
        forget_modules()

    def variants(self, build: Callable[[list[Layer], Layer], V]) -> Variants[V]:
        """Return what `build` makes of each variant's layers and swept values."""

        @cache
        def variant(*places: int) -> V:
            point = {key: self.axes[key][at] for key, at in zip(self.axes, places, strict=True)}
            layers = self._layers
            if "experiment" in point:
                layers, sweep, _ = self._on_experiment(brief(point["experiment"]))
                if listed_axes(sweep, self.axes | layers[-1]):
                    raise SettingError("experiment", f"{point['experiment']} is itself a sweep")
            # Swept values join the overrides' layer: `candidate=a,b candidate.depth=2` sets both.
            top = layers[-1] | {key: value for key, value in point.items() if key != "experiment"}
            return build([self._defaults, *layers[:-1], top], point)

        # Every value once, from both ends, so that a bad one is refused before a long product.
        sizes = [len(values) for values in self.axes.values()]
        for step in range((max(sizes, default=0) + 1) // 2):
            variant(*(step % size for size in sizes))
            variant(*(~step % size for size in sizes))
        variants = [variant(*places) for places in product(*map(range, sizes))]
        _check_variants(variants)
        final = with_paths(variants[0].config, variants[0].written)
        chosen = self._given[-1] | {key: values[0] for key, values in self.axes.items()}
        warnings = (*left_as_text(self._given, final), *left_behind(self._layers[:-1], chosen))
        return Variants(variants, list(self.axes), warnings, self.saved)

    def _read(self, file: Path) -> list[Layer]:
        """Return a file's layers. It is a Hydra file if it has `defaults:` or is in the folder."""
        contents, shelf = read_file(file), self.resolver.library
        if self.saved:
            return [saved_layer(contents, file)]
        own = shelf.own_folder.resolve() if shelf.own_folder else None
        place = file.parent.resolve() / file.name
        # A run's config.yaml, which has `format`, is already resolved wherever it lies.
        inside = own is not None and place.is_relative_to(own) and "format" not in contents
        if not inside and "defaults" not in contents:
            return [models_beside(contents, file.parent)]
        if own and inside and place.parent.is_relative_to(own / "experiment"):
            return compose(place.relative_to(own).as_posix(), shelf.folders, file)
        return compose(file.name, [file.parent, *shelf.folders], file)

    def _layers_on(self, *experiment: Any) -> tuple[list[Layer], Any, str | None]:
        """Return the layers, their last `sweep:` and their experiment, or those on `experiment`."""
        self._included = 0
        chosen = [{"experiment": name} for name in experiment]
        layers, name = self._with_experiments([*self._given[:-1], *chosen, self._given[-1]], [])
        last = {key: layer.pop(key) for layer in layers for key in self._directions if key in layer}
        version = last.get("format")
        if version is not None and not 1 <= read_value(int, version, "format") <= FORMAT:
            problem = f"is {version}, and this drop7 reads {FORMAT}; upgrade drop7"
            raise SettingError("format", problem)
        return layers, None if last.get("sweep") is DELETE else last.get("sweep"), name

    def _with_experiments(
        self, layers: list[Layer], within: list[str]
    ) -> tuple[list[Layer], str | None]:
        """Return copies of `layers` with their experiments filled in, and the last one's name.

        An experiment lies where a defaults list puts it, or else at the bottom. Naming one in
        any other way replaces it.
        """
        names: dict[int, Any] = {0: None}  # by the layer that it goes under
        layers = [dict(layer) for layer in layers]
        for index, layer in enumerate(layers):
            self._check_keys(layer)
            if "experiment" in layer:
                name = layer.pop("experiment")
                names[index if type(name) is Choice else max(names)] = name
        used = {at: x for at, x in names.items() if x is not DELETE and not means_none(x)}
        for index, name in reversed(used.items()):
            self._included += 1
            if name in within:
                raise SettingError(
                    "experiment", f"builds on itself: {' -> '.join([*within, name])}"
                )
            if self._included > MAX_INCLUDES:
                raise SettingError("experiment", f"builds on over {MAX_INCLUDES} others")
            files = self.resolver.library.layers("experiment", name, "experiment")
            layers[index:index] = self._with_experiments(files, [*within, name])[0]
        return layers, str(used[max(used)]) if used else None

    def _check_keys(self, layer: Layer) -> None:
        refuse_hydra_settings(layer)
        for key in layer:
            name = key.partition(".")[0]
            if name in self._directions and name != key:
                raise SettingError(key, f"is not a setting: {name} is given as a whole")
            if name not in self._keys and name not in self._directions:
                raise SettingError(key or "''", f"is not a setting; {self._suggest(name)}")

    def _suggest(self, name: str) -> str:
        """A name that is right but for its missing group, as `games` is, beats a near spelling."""
        groups = [("seeds", Seeds), ("rules", Rules), ("tracking", Tracking)]
        groups += [("candidate", kind) for kind in KINDS["policy"].values()]
        groups += [("method", kind) for kind in KINDS["method"].values()]
        for group, settings in groups:
            if group in self._keys and name in (member.name for member in fields(settings)):
                return f"did you mean {group}.{name}?"
        return suggest(name, [*self._keys, *self._directions])


def swept_values(written: Layer, point: Layer) -> Layer:
    """Return each value of `point` as the config `written` has it, so that 0X10 and 16 agree."""
    varied = {}
    for key, given in point.items():
        value: Any = written
        for name in key.split("."):
            if isinstance(value, list):
                value = {str(index): item for index, item in enumerate(value)}
            if isinstance(value, dict) and name in KINDS and isinstance(value.get(name), str):
                name = "label" if "label" in value else name  # candidate.policy=quick
            value = value.get(name) if isinstance(value, dict) else None
        is_path = key.endswith((".model", ".rounds"))  # for which the config has a hash
        varied[key] = (
            value if isinstance(value, int | float | str) and not is_path else brief(given)
        )
    return varied


def label_of(varied: Layer) -> str:
    """Return a variant's swept values as overrides, such as "candidate.tapes=14"."""
    return " ".join(f"{key}={value}" for key, value in varied.items())


def _check_variants(variants: list[V]) -> None:
    seen: dict[str, Any] = {}
    first = variants[0].config
    for variant in variants:
        if seen.get(label := label_of(variant.varied)) == variant.config:
            raise SettingError("sweep", f"lists {label} twice")
        seen[label] = variant.config
        for setting in COMMAND_SETTINGS:
            if getattr(variant.config, setting, None) != getattr(first, setting, None):
                raise SettingError(setting, "differs between variants, which must all share it")


def left_as_text(layers: list[Layer], final: Layer) -> Iterator[str]:
    """Warn of each `${...}` of `layers` that reached the `final` settings as it was typed."""
    kept = flatten(final)
    for layer in layers:
        for key, text in () if "format" in layer else flatten(layer).items():  # a saved config
            if type(text) is str and kept.get(key) == text and re.search(r"\$\{.+\}", text[:2000]):
                yield (
                    f"{key}: {shown(text)} is kept as text. Interpolation in text is on only in "
                    "a file that has a defaults list; add the line `defaults: [_self_]`."
                )


def left_behind(layers: list[Layer], overrides: Layer) -> Iterator[str]:
    """Warn if an override such as `candidate=NAME` drops settings that Hydra would keep.

    Those are the settings that `layers` give to a choice of a defaults list.
    """
    for key, name in overrides.items():
        if type(name) is not str or means_none(name) or (group := group_of(key)) not in KINDS:
            continue
        said = [(at, value) for layer in layers for at, value in flatten(layer).items()]
        named = [i for i, (at, _) in enumerate(said) if at in (key, f"{key}.{group}")]
        if not named or not isinstance(said[named[-1]][1], Choice):
            continue
        if dropped := dict.fromkeys(at for at, _ in said[named[-1] :] if at.startswith(f"{key}.")):
            yield (
                f"{key}={name} starts afresh from its file, without {', '.join(dropped)}. "
                f"To keep those settings, write {group}@{key}={name}."
            )
