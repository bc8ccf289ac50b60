"""Turns a file, its defaults list and the command line's choices of files into layers.

The order and the packages are those of Hydra 1.3, with which a test compares them. Hydra itself
would read `no` as false, and would merge one policy's settings into the policy that replaces it.
"""

import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from drop7.errors import SettingError
from experiments.config import catalogue
from experiments.config.catalogue import GROUP_NAMES, find_file, names_beside
from experiments.config.files import ConfigFile, Entry, read_config
from experiments.config.notation import group_of
from experiments.config.overrides import Override
from experiments.config.schema import KINDS
from experiments.config.values import (
    DELETE,
    MANDATORY,
    MAX_DEPTH,
    MAX_SETTINGS,
    Choice,
    Layer,
    Replacement,
    means_none,
    shown,
)
from experiments.utils.nested import flatten
from experiments.utils.text import suggest

EXPERIMENT = "experiment"
_OUR_WAYS = {
    "launcher": "for parallel games, set workers=N, or backend=dask backend.address=HOST:PORT",
    "sweeper|mode": "to sweep, add -m and KEY=a,b, or sweep: {KEY: [a, b]}; to search, drop7 tune",
    "run|sweep|output|output_subdir": "to choose where runs are saved, set results_dir=PATH",
    "job.name": "to name a run, set name=TEXT",
    "searchpath": "to add a config folder, use --config-dir DIR",
}


class Composed(NamedTuple):
    """What a command's files say.

    Attributes:
        layers: Their settings, lowest first.
        overrides: The overrides that are left to lay over them.
        experiment: The name of the chosen experiment, if there is one.
    """

    layers: list[Layer]
    overrides: list[Override]
    experiment: str | None


class Composer:
    """Composes the files of `folders`, which are searched in order. It reads each file once."""

    def __init__(self, folders: list[Path]) -> None:
        self.folders = folders
        self.find = cache(lambda path: find_file(path, folders))
        self.options = cache(lambda group: names_beside([folder / group for folder in folders]))
        self.listed = cache(self._listed)
        self.read = cache(read_config)
        self._walks: dict[str, _Walk] = {}  # the variants of a sweep mostly choose the same files

    def named(self, path: str, file: Path) -> list[Layer]:
        """Return the layers of `file`, whose `path` is such as "policy/quick", from their top."""
        walk = _Walk(self, {})
        walk.add(self.read(file, path), path, posixpath.dirname(path), "")
        return walk.layers()

    def command(self, main: ConfigFile, path: str, overrides: Sequence[Override]) -> Composed:
        """Compose the `main` file, known as `path`, under those `overrides` that choose files."""
        choosing = [each for each in overrides if self._chooses_a_file(each)]
        last = {each.target: each for each in choosing}
        if not (walk := self._walks.get(mark := repr([path, last]))):
            walk = self._walks[mark] = self._walk(main, path, last)
        used = [each for each in choosing if each.target in walk.used]
        for each in [*used, *(each for each in choosing if each.prefix == "+")]:
            if each.prefix != last[each.target].prefix:
                raise SettingError(each.target, "is chosen in two ways; give only one of them")
        layers = [{setting: DELETE} for setting in walk.removed] + walk.layers()
        left = (self._left_of(each, any(each is x for x in used)) for each in overrides)
        return Composed(layers, list(filter(None, left)), walk.experiment)

    def _walk(self, main: ConfigFile, path: str, choices: dict[str, Override]) -> "_Walk":
        added = {
            key: Entry(f"/{each.group}", each.value, each.package, is_choice=True)
            for key, each in choices.items()
            if each.prefix == "+"
        }
        walk = _Walk(self, {key: x.value for key, x in choices.items() if key not in added}, added)
        main = main._replace(defaults=[*main.defaults, *added.values()])
        walk.add(main, path, posixpath.dirname(path), _package("", main.header or ""))
        if EXPERIMENT not in walk.used:  # no defaults list has a place for it, so it goes lowest
            walk.follow(Entry(EXPERIMENT, None, is_choice=True), main, "", "", "")
        return walk

    def _listed(self, group: str, name: str, setting: str) -> Path | None:
        """Return the file that `name` means, and refuse if Hydra would take another one."""
        listed, found = catalogue.files(group).get(name), self.find(f"{group}/{name}")
        if found and not (listed and listed.samefile(found)):
            advice = f"to use it, add --config-dir {self.folders[0]}"
            raise SettingError(setting, f"{found} is not in the config folder; {advice}")
        return listed

    def _chooses_a_file(self, override: Override) -> bool:
        if override.target == EXPERIMENT:
            return True
        if override.value is not DELETE and not isinstance(override.value, str | int | list):
            return False
        if override.group in GROUP_NAMES:
            return not means_none(override.value)
        if not self.options(override.group):
            return False
        return override.prefix != "+" or self._has(override)

    def _has(self, override: Override) -> bool:
        """Return whether the files that `override` would choose exist."""
        names = override.value if isinstance(override.value, list) else [override.value]
        return all(self.find(f"{override.group}/{name}") for name in names)

    def _left_of(self, override: Override, is_used: bool) -> Override | None:
        """Return what `override` has still to say, given whether a defaults list has used it."""
        is_name = isinstance(override.value, str) and not means_none(override.value)
        as_hydra = override._replace(values=[Replacement(override.value)]) if is_name else override
        if is_used:  # it also takes the place of a policy that a later file's settings name
            return as_hydra if is_name and override.group in KINDS and not override.prefix else None
        if override.group in GROUP_NAMES:
            return override if override.package is None else as_hydra
        if is_name and self.options(override.group) and self._has(override):
            advice = f"to add it, write +{override.target}={override.value}"
            raise SettingError(override.target, f"is in no defaults list; {advice}")
        return override


class _Walk:
    """Visits defaults lists from their ends, so that an `override` is known before its target.

    A choice's *key* is what an override calls it: `seeds`, or `policy@candidate`.

    Args:
        composer: Finds and reads the files.
        chosen: The names that the command line gives, by key.
        added: The entries that the command line adds, by key. Each displaces any other.

    Attributes:
        used: The keys of the choices that were overridden or added.
        removed: The top-level settings whose choice was taken away.
        experiment: The name of the topmost experiment.
    """

    def __init__(
        self, composer: Composer, chosen: dict[str, Any], added: Mapping[str, Entry] = {}
    ) -> None:
        self.used = set(added)
        self.removed: list[str] = []
        self.experiment: str | None = None
        self._composer, self._chosen, self._added = composer, chosen, added
        self._layers: list[tuple[Layer, str | None]] = []  # with the key that makes one needless
        self._seen: set[str] = set()
        self._wanted: dict[str, ConfigFile] = {}  # overrides that must find their choice
        self._open: list[str] = []

    def layers(self) -> list[Layer]:
        """Return the layers that were found, lowest first."""
        for key, file in self._wanted.items():
            if key not in self.used:
                advice = "add it last, with +experiment=NAME" if self.experiment else "leave it out"
                raise _fault(file, f"override {key} follows no choice of {key}; {advice}")
        return [layer for layer, key in reversed(self._layers) if key not in self.used]

    def add(self, file: ConfigFile, path: str, base: str, package: str) -> None:
        """Add `file` under `package`, with all that it includes. Its names start from `base`."""
        self._open.append(path)
        if len(self._open) > MAX_DEPTH:
            raise _fault(file, f"is in a cycle, or in lists nested over {MAX_DEPTH} deep")
        if len(self._layers) > MAX_SETTINGS:
            raise _fault(file, f"the lists include over {MAX_SETTINGS:,} files")
        for entry in file.defaults:
            if entry and entry.override:
                self._chosen.setdefault(self._place(entry, path, base, package).key, entry.name)
        settings = dict(file.settings)
        if not package and EXPERIMENT in settings:
            name = settings.pop(EXPERIMENT)
            if EXPERIMENT not in self._added:
                self._chosen.setdefault(EXPERIMENT, name)
        for entry in reversed(file.defaults):
            if entry:
                self.follow(entry, file, path, base, package)
            else:
                self._layers.append((_under(package, settings), None))
        self._open.pop()

    def follow(self, entry: Entry, file: ConfigFile, path: str, base: str, package: str) -> None:
        """Add what one `entry` of the defaults list of `file` stands for."""
        refuse_hydra_settings({entry.group.lstrip("/"): entry.name})
        place, name, optional = self._place(entry, path, base, package), entry.name, entry.optional
        if entry.override:
            return self._override(place, file)
        if place.key in self._added and entry is not self._added[place.key]:
            return None
        if place.key in self._seen and place.group not in GROUP_NAMES:
            raise _fault(file, f"{place.key} is chosen twice; put override before the later one")
        if place.key:
            self._seen.add(place.key)
        if place.key in self._chosen:
            name, optional = self._chosen[place.key], False
            self.used.add(place.key)
        if name is MANDATORY:
            raise SettingError(place.key, f"is mandatory in {file.path}; add {place.key}=NAME")
        if name is DELETE or name is None or (place.group == EXPERIMENT and means_none(name)):
            if place.by_name and entry.name and "." not in place.package:
                self.removed.append(place.package)
        elif place.by_name:
            if not optional or self._composer.listed(place.group, str(name), place.package):
                self._layers.append((self._choice(Choice, name, place, file), None))
        else:
            for each in reversed(name) if isinstance(name, list) else [name]:
                self._include(entry._replace(name=str(each), optional=optional), place, file, path)
        return None

    def _override(self, place: "_Place", file: ConfigFile) -> None:
        """A policy or a gate may be overridden even if no defaults list chose it."""
        name = self._chosen[place.key]
        if place.by_name:
            is_name = isinstance(name, str)
            layer = self._choice(Replacement, name if is_name else "none", place, file)
            self._layers.append((layer, None if is_name and place.group in KINDS else place.key))
        elif place.key != EXPERIMENT:
            self._wanted[place.key] = file

    def _choice(self, kind: type[Choice], name: Any, place: "_Place", file: ConfigFile) -> Layer:
        if not place.package or place.package == "policy" or isinstance(name, list):
            raise _fault(file, "give one name for one setting, as in /policy@candidate: NAME")
        self._composer.listed(place.group, str(name), place.package)
        return _under(place.package, kind(name))

    def _include(self, entry: Entry, place: "_Place", parent: ConfigFile, beside: str) -> None:
        path = posixpath.join(place.group, entry.name)
        if place.group == EXPERIMENT and entry.is_choice:
            found = self._composer.listed(EXPERIMENT, entry.name, EXPERIMENT)
            if not (found or entry.optional):
                raise catalogue.unknown_name(EXPERIMENT, entry.name, EXPERIMENT)
            self.experiment = self.experiment or (entry.name if found else None)
        elif not (found := self._composer.find(path)) and not entry.group.startswith("/"):
            # Hydra looks only in the group's own folder, even for a file in a subfolder of it.
            inner = posixpath.join(posixpath.dirname(beside), entry.group, entry.name)
            if found := self._composer.find(inner):
                path = inner
        if not found:
            if entry.optional:
                return
            otherwise = f"it would be in {self._composer.folders[0] / place.group}/"
            advice = suggest(entry.name, self._composer.options(place.group), otherwise=otherwise)
            raise _fault(parent, f"there is no file {shown(path)}; {advice}")
        file = self._composer.read(found, path)
        has_header = entry.package is None and file.header
        package = _package("", file.header or "") if has_header else place.package
        self.add(file, path, place.group, package.replace("_group_", place.group.replace("/", ".")))

    def _place(self, entry: Entry, path: str, base: str, outer: str) -> "_Place":
        """Work out where `entry` leads, in the file `path`, whose package is `outer`."""
        typed, own = entry.group.lstrip("/"), catalogue.group_of_path(path)
        group = typed if entry.group.startswith("/") else posixpath.join(base, typed).rstrip("/")
        is_kin = typed == own if entry.is_choice else group.partition("/")[0] == own
        if is_kin and not entry.package and not entry.override:  # a file that it builds on
            return _Place(typed if typed == own else group, outer)
        package = typed.replace("/", ".") if entry.package is None else entry.package
        if package.startswith("_group_"):
            package = "_global_." + package.replace("_group_", group.replace("/", "."))
        package = _package(outer, package)
        if entry.is_choice and (typed in GROUP_NAMES or not self._composer.options(group)):
            group = group_of(typed) or group  # `/candidate: NAME` is short for `/policy@candidate`
        is_usual = package == group.replace("/", ".")
        key = group if is_usual else f"{group}@{package or '_global_'}"
        has_key = entry.is_choice and group != f"{own}_kind"
        by_name = group in GROUP_NAMES and group != EXPERIMENT
        return _Place(group, package, key if has_key else "", by_name)


class _Place(NamedTuple):
    """Where an entry of a defaults list leads.

    Attributes:
        group: The folder that its file is in.
        package: The setting that the file goes under, unless its header says otherwise.
        key: What an override calls it. A plain file has none.
        by_name: Whether it gives a setting the name of a policy, evaluator, gate or method.
    """

    group: str
    package: str
    key: str = ""
    by_name: bool = False


def _package(outer: str, inner: str) -> str:
    """Return the dotted setting that the package `inner` means within `outer`."""
    names = f"{outer}.{inner}".rpartition("_global_")[2].split(".")
    return ".".join(name for name in names if name not in ("", "_here_"))


def _under(package: str, value: Any) -> Layer:
    for name in reversed(package.split(".") if package else []):
        value = {name: value}
    return value


def _fault(file: ConfigFile, problem: str) -> SettingError:
    return SettingError(str(file.path or "overrides"), f"defaults: {problem}")


def refuse_hydra_settings(layer: Mapping[str, Any]) -> None:
    """Answer any key of `layer` under `hydra` with drop7's way to do the same."""
    own = {key: value for key, value in layer.items() if re.match(r"hydra($|[./])", key)}
    if not own:
        return
    keys = list(flatten(own) or own)
    ways = [
        way
        for sections, way in _OUR_WAYS.items()
        if any(re.match(rf"hydra[./]({sections})\b", key) for key in keys)
    ]
    advice = "; ".join(ways) or "leave it out"
    raise SettingError(keys[0], f"drop7 has none of Hydra's own settings; {advice}")
