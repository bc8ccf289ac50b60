"""Gathers what a command was given into layers, and works out the variants of a sweep."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from drop7.errors import SettingError
from drop7.rules import Rules
from experiments.config import library
from experiments.config.compose import Composer, refuse_hydra_settings
from experiments.config.files import ConfigFile, read_main, result_beside
from experiments.config.merge import NoSuchSetting
from experiments.config.notation import brief, group_of, names_afresh, setting_names, with_paths
from experiments.config.overrides import (
    Override,
    as_layer,
    check_axes,
    check_clashes,
    listed_axes,
    read_override,
)
from experiments.config.resolve import Resolver
from experiments.config.schema import COMMAND_SETTINGS, KINDS, Seeds, Tracking
from experiments.config.values import Choice, Layer, Replacement, means_none, read_value, shown
from experiments.utils.nested import flatten
from experiments.utils.text import suggest
from policies.user.importing import forget_modules

FORMAT = 1  # of config.yaml


class _Variant(Protocol):
    @property
    def config(self) -> Any: ...
    @property
    def resolved(self) -> Layer: ...
    @property
    def varied(self) -> Layer: ...


V = TypeVar("V", bound=_Variant)
T = TypeVar("T")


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
        self._open(file)
        self._settings = dict(settings or {})
        given = [read_override(word, multirun=multirun) for word in overrides]
        if "experiment" in self._settings:
            given.insert(0, Override.of("experiment", [self._settings.pop("experiment")]))
        self._fixed, self._swept = _fixed_and_swept(given)
        check_axes({key: axis.values for key, axis in self._swept.items()})
        layers, experiment = self._layers([*self._fixed, *self._swept.values()])
        fixed = as_layer(self._fixed)
        self._pinned = fixed.keys() | self._swept.keys()
        self._sweep = _last(layers, "sweep")
        self._listed = self._axes_in(self._sweep)
        self._swept = self._listed | self._swept
        self.axes = {key: axis.values for key, axis in self._swept.items()}
        check_axes(self.axes)
        check_clashes(fixed, self.axes)
        self.name = file.stem if file else None if "experiment" in self.axes else experiment
        if self._main.variants:
            self.name = str(self._main.settings["name"] or self.name)
            self.axes = self._saved_axes(flatten(self._settings).keys() | self._pinned)
        forget_modules()

    def variants(self, build: Callable[[list[Layer], Layer], V]) -> Variants[V]:
        """Return what `build` makes of each variant's layers and swept values.

        A setting applies only to those choices of a swept name that have it. The others are not
        repeated for each of its values, and do not have it among their swept ones.
        """
        if self._main.variants:
            return self._saved_variants(build)
        given = [*self._fixed, *self._swept.values()]
        lacking: dict[int, dict[str, NoSuchSetting]] = {}  # by the id of a variant

        @cache
        def variant(*places: int) -> V:
            swept = dict(zip(self._swept, places, strict=True))
            found, faults = without_lacking(
                lambda left_out: self._variant(build, swept, left_out),
                [each.key for each in given],
                self.axes,
            )
            if any(swept.get(key) for key in faults):
                return variant(*(0 if key in faults else at for key, at in swept.items()))
            lacking[id(found)] = faults
            return found

        # Every value once, from both ends, so that a bad one is refused before a long product.
        sizes = [len(values) for values in self.axes.values()]
        for step in range((max(sizes, default=0) + 1) // 2):
            variant(*(step % size for size in sizes))
            variant(*(~step % size for size in sizes))
        every = (variant(*places) for places in product(*map(range, sizes)))
        variants = list({id(each): each for each in every}.values())
        refuse_unowned(list(lacking.values()))
        _check_variants(variants)
        final = with_paths(variants[0].config, variants[0].resolved)
        layers, _ = self._layers(given)
        warnings = [*_left_as_text(layers, final), *_left_behind(layers, final)]
        warnings += _axes_left_behind(layers[:-1], self._pinned | self.axes.keys())
        return Variants(variants, list(self.axes), tuple(warnings), self.saved)

    def _variant(
        self,
        build: Callable[[list[Layer], Layer], V],
        places: Mapping[str, int],
        left_out: Collection[str],
    ) -> V:
        """Build the variant at these `places` on the axes, without the settings `left_out`."""
        swept = [x._replace(values=[x.values[places[key]]]) for key, x in self._swept.items()]
        point = {each.key: each.value for each in swept if each.key not in left_out}
        layers, _ = self._layers([x for x in (*self._fixed, *swept) if x.key not in left_out])
        sweep = _last(layers, "sweep")
        if sweep is not self._sweep and self._axes_in(sweep) != self._listed:
            problem = f"{label_of(point)} and the first variant differ in their files' sweep:"
            raise SettingError("sweep", f"{problem} run them apart")
        return build(self._plain(layers), point)

    def _plain(self, layers: list[Layer]) -> list[Layer]:
        plain = [{k: v for k, v in x.items() if k not in self._directions} for x in layers]
        return [self._defaults, *plain]

    def _saved_axes(self, given: Collection[str]) -> dict[str, list[Any]]:
        """Return what a saved sweep varies, and refuse a `given` setting that would change that."""
        axes: dict[str, list[Any]] = {}
        for varied, _ in self._main.variants:
            for key, value in varied.items():
                axes.setdefault(key, []).append(value)
        paths = {x: setting_names(x.rpartition("@")[2]) for x in (*given, *axes)}
        clashes = [x for x in given for key in axes if paths[key][: len(paths[x])] == paths[x]]
        for key in (*self._swept, *clashes):
            problem = f"would change the variants that {self._main.path} lists"
            raise SettingError(key, f"{problem}; to sweep anew, give -m and one run's config.yaml")
        return axes

    def _saved_variants(self, build: Callable[[list[Layer], Layer], V]) -> Variants[V]:
        def variant(varied: Layer, settings: Layer, left_out: Collection[str]) -> V:
            given = [each for each in self._fixed if each.key not in left_out]
            return build(self._plain(self._layers(given, settings)[0]), varied)

        keys = [each.key for each in self._fixed]
        built = [
            without_lacking(partial(variant, *x), keys, self.axes) for x in self._main.variants
        ]
        refuse_unowned([faults for _, faults in built])
        variants = [each for each, _ in built]
        _check_variants(variants)
        return Variants(variants, list(self.axes), (), self.saved)

    def _open(self, file: Path | None) -> None:
        """Read the user's file, and choose the folders in which other files are looked for."""
        own, folders = self.resolver.library.own_folder, self.resolver.library.folders
        self._main, self._path = ConfigFile(None, {}, [None]), ""
        if file:
            place, self._path = file.parent.resolve() / file.name, file.name
            inside = own is not None and place.is_relative_to(own.resolve())
            if own and place.is_relative_to(own.resolve() / "experiment"):
                self._path = place.relative_to(own.resolve()).as_posix()
            elif not self.saved:
                folders = [file.parent, *folders]
            self._main = read_main(file, self._path, in_config_folder=inside)
        self._composer = Composer(folders)

    def _layers(self, overrides: list[Override], *saved: Layer) -> tuple[list[Layer], str | None]:
        """Return the layers above the defaults, `overrides` last, and the experiment's name.

        The settings of a `saved` sweep's variant go with the files.
        """
        files, left, experiment = self._composer.command(self._main, self._path, overrides)
        layers = [*files, *saved, self._settings, as_layer(left)]
        for layer in [{"experiment": experiment} if experiment else {}, *layers]:
            self._check_keys(layer)
        version = _last(layers, "format")
        if version is not None and not 1 <= read_value(int, version, "format") <= FORMAT:
            problem = f"is {version}, and this drop7 reads {FORMAT}; upgrade drop7"
            raise SettingError("format", problem)
        return layers, experiment

    def _axes_in(self, sweep: Any) -> dict[str, Override]:
        return {key: axis for key, axis in listed_axes(sweep).items() if key not in self._pinned}

    def _check_keys(self, layer: Layer) -> None:
        for key in layer:
            name = key.partition(".")[0]
            if name in self._directions and name != key:
                raise SettingError(key, f"is not a setting: {name} is given as a whole")
            if name not in self._keys and name not in self._directions:
                refuse_hydra_settings(layer)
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


def without_lacking(
    build: Callable[[Collection[str]], T], keys: Collection[str], varied: Collection[str]
) -> tuple[T, dict[str, NoSuchSetting]]:
    """Build one variant without the settings that its choices lack.

    Args:
        build: Is given the settings to leave out.
        keys: The settings that were given.
        varied: Those that vary. Only a setting within one of these may be left out.

    Returns:
        What was built, and the error that each setting left out had caused.
    """
    within = tuple(f"{'.'.join(setting_names(key))}." for key in varied)
    faults: dict[str, NoSuchSetting] = {}
    while True:
        try:
            return build(faults.keys()), faults
        except NoSuchSetting as fault:
            found = [key for key in keys if fault.covers(key) and key.startswith(within)]
            if faults.keys() >= set(found):
                raise
            faults |= dict.fromkeys(found, fault)


def refuse_unowned(lacking: Sequence[Mapping[str, NoSuchSetting]]) -> None:
    """Refuse a setting that every variant is `lacking`, as the one that came closest did."""
    for key in lacking[0]:
        if all(key in each for each in lacking):
            raise max((each[key] for each in lacking), key=lambda fault: len(fault.setting))


def _last(layers: list[Layer], key: str) -> Any:
    return next((layer[key] for layer in reversed(layers) if key in layer), None)


def _fixed_and_swept(overrides: list[Override]) -> tuple[list[Override], dict[str, Override]]:
    """Part `overrides` into those with one value and the axes. The last word on a setting wins."""
    fixed: list[Override] = []
    swept: dict[str, Override] = {}
    for override in overrides:
        if len(override.values) == 1:
            fixed.append(override)
            swept = {key: axis for key, axis in swept.items() if key not in as_layer([override])}
        elif override.key in swept and any(isinstance(x, Mapping) for x in override.values):
            raise SettingError(override.key, "is swept twice; sweep its settings by dotted keys")
        else:
            swept[override.key] = override
    return fixed, swept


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
        if value is None and isinstance(given, bool):  # a default that configs leave out
            value = given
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


def _left_as_text(layers: list[Layer], final: Layer) -> Iterator[str]:
    """Warn of each `${...}` of `layers` that reached the `final` settings as it was typed."""
    kept = flatten(final)
    for layer in layers:
        for key, text in () if "format" in layer else flatten(layer).items():  # a saved config
            if type(text) is str and kept.get(key) == text and re.search(r"\$\{.+\}", text[:2000]):
                yield (
                    f"{key}: {shown(text)} is kept as text. Interpolation in text is on only in "
                    "a file that has a defaults list; add the line `defaults: [_self_]`."
                )


def _left_behind(layers: list[Layer], final: Layer) -> Iterator[str]:
    """Warn where a name starts afresh without earlier settings that Hydra would have kept.

    On the command line that is the usual way to change a policy, so there it warns only if a
    defaults list chose the one before.
    """
    has = flatten(final)
    names: dict[str, str] = {}  # the latest, by setting
    said: dict[str, None] = {}  # the settings that still apply, in order
    dropped: dict[str, str] = {}  # each setting, and the one whose name dropped it
    for layer in layers:
        given = {".".join(setting_names(key)): value for key, value in flatten(layer).items()}
        gate = layer.get("gate")
        is_whole = isinstance(gate, Mapping) and names_afresh("gate", gate)
        if is_whole and not isinstance(names.get("gate"), Choice):
            given["gate"] = given.get("gate.name")
        for key in sorted(given, key=len):
            name, before = given[key], names.get(key)
            if isinstance(name, Replacement):
                names[key] = name
            elif group_of(key) and isinstance(name, str):
                inner = [each for each in said if each.startswith(f"{key}.")]
                is_kept = isinstance(name, Choice) and (before is None or key == "gate")
                is_usual = layer is layers[-1] or layer is layers[-2] or means_none(name)
                if not is_kept and (isinstance(before, Choice) or not is_usual):
                    dropped |= dict.fromkeys(inner, key)
                said = said if is_kept else {each: None for each in said if each not in inner}
                names[key] = name
            said[key] = None
    for key in dict.fromkeys(dropped.values()):
        lost = [each for each in dropped if dropped[each] == key and each not in said]
        if key == "gate":
            lost = [each for each in lost if each not in has]
        else:  # only what this policy has too
            lost = [each for each in lost if any(f"{x}.".startswith(f"{each}.") for x in has)]
        if lost and not means_none(name := names[key]):
            warning = f"{key}={name} starts afresh, without the earlier {', '.join(lost)}."
            is_typed = key in layers[-1] and key != "gate"
            advice = f"write {group_of(key)}@{key}={name}" if is_typed else "repeat them"
            yield f"{warning} To keep those settings, {advice}."


def _axes_left_behind(layers: list[Layer], kept: set[str]) -> Iterator[str]:
    """Warn of the axes of a file's `sweep:` that a later file's has replaced."""
    sweeps = [layer["sweep"] for layer in layers if "sweep" in layer]
    lost = [key for sweep in sweeps[:-1] for key in listed_axes(sweep) if key not in kept]
    if lost and sweeps[-1]:
        yield (
            f"The last sweep: replaces the earlier ones, and drops {', '.join(lost)}. "
            "To keep an axis, list it there too."
        )
