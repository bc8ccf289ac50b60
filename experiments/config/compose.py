"""Turns a file and its `defaults:` list into layers.

Hydra works out which files are included, in which order and under which setting. It is shown only
the lists. The settings stay out of OmegaConf, which would read `no` as false and `010` as eight,
and would merge one policy's settings into the policy that replaces it.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hydra._internal.config_repository import ConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra.core.default_element import ConfigDefault, GroupDefault, InputDefault
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.config_source import ConfigResult
from omegaconf import DictConfig, ListConfig
from omegaconf.errors import OmegaConfBaseException

from drop7.errors import SettingError
from experiments.config.catalogue import GROUP_NAMES, find_file, names, names_beside
from experiments.config.files import leading_comments, read_settings, read_text
from experiments.config.interpolation import as_templates
from experiments.config.models import models_beside
from experiments.config.notation import group_of
from experiments.config.saved import result_beside
from experiments.config.schema import KINDS
from experiments.config.values import Layer, shown
from experiments.utils.nested import flatten
from experiments.utils.spelling import suggest

MAX_INCLUDES = 100


class Choice(str):
    """A name from a defaults list, such as `quick` in `/candidate: quick`."""


class Replacement(Choice):
    """A `Choice` that takes the place of an earlier one: `override`, or `policy@candidate=`."""


def compose(name: str, folders: list[Path], file: Path | None = None) -> list[Layer]:
    """Return the layers of a config and of all that it includes, lowest first.

    Args:
        name: The config's path without a suffix, such as "study" or "policy/quick".
        folders: Where such paths are looked for, in order.
        file: The config's own file, if it is not to be looked for.
    """
    repository = _Repository(folders, {name: file} if file else {})
    try:
        entries = create_defaults_list(repository, name, [], False, False).defaults
    except SettingError:
        raise
    except (HydraException, OmegaConfBaseException, ValueError, AssertionError) as error:
        problem = f"defaults: {_explained(error, folders)}"
        raise SettingError(str(repository.files.get(name)), problem) from None
    group = _group_of_file(name)
    layers = []
    for entry in entries:
        place = (entry.package or "").split(".")
        if group and place[: name.count("/")] == name.split("/")[:-1]:
            place = place[name.count("/") :]  # a group's file goes wherever it is named
        layer = repository.contents[str(entry.config_path)]
        for key in reversed([key for key in place if key]):
            layer = {key: layer}
        if isinstance(layer, Choice) or isinstance(layer.get("policy"), Choice):
            problem = "defaults: say which setting a name is for, as in /policy@candidate: NAME"
            raise SettingError(str(repository.files[name]), problem)
        layers.append(layer)
    return layers


def _explained(error: Exception, folders: list[Path]) -> str:
    """Return one line for what Hydra found wrong with a defaults list."""
    if isinstance(error, AssertionError):
        return "each entry must be a file's name, or GROUP: NAME"
    if not isinstance(error, MissingConfigException):
        return " ".join(str(error).split())[:300]
    inner, name = posixpath.split(path := str(error.missing_cfg_file))
    places = [folder / inner for folder in folders]
    advice = suggest(name, names_beside(places), otherwise=f"it would be in {places[0]}/")
    return f"there is no file {shown(path)}; {advice}"


def _group_of_file(path: str) -> str | None:
    """Return the group, if `path` is a file of a policy, an evaluator, a gate or a method."""
    folder, slash, _ = path.partition("/")
    return folder if slash and folder in GROUP_NAMES and folder != "experiment" else None


class _Repository(ConfigRepository):
    """Gives Hydra each file's defaults list, and keeps the rest of the file in `contents`."""

    def __init__(self, folders: list[Path], files: dict[str, Path]) -> None:
        self.sources = []
        self.files = files
        self.contents: dict[str, Any] = {}
        self._folders = folders
        self._results: dict[str, ConfigResult] = {}
        self._loads: Counter[str] = Counter()

    def config_exists(self, config_path: str) -> bool:
        return self.load_config(config_path) is not None

    def load_config(self, config_path: str) -> ConfigResult | None:
        if config_path not in self._results:
            if not (file := self.files.get(config_path) or find_file(config_path, self._folders)):
                return None
            self.files[config_path] = file
            self._results[config_path] = self._read(config_path, file)
        if config_path in self.files:
            self._loads[str(self.files[config_path].resolve())] += 1
        # Hydra loads a file twice for each inclusion, and does not look for cycles.
        if self._loads.total() > 2 * MAX_INCLUDES + 1:
            problem = f"is in a cycle of defaults lists, or in lists of over {MAX_INCLUDES} files"
            raise SettingError(self._loads.most_common(1)[0][0], problem)
        return self._results[config_path]

    def _read(self, path: str, file: Path) -> ConfigResult:
        text, group = read_text(file), _group_of_file(path)
        settings = read_settings(text, str(file))
        if result_beside(file):
            problem = "is a saved config, which a defaults list cannot name; give it as the file"
            raise SettingError(str(file), problem)
        listed = settings.pop("defaults", None) or []
        if not isinstance(listed, list) or "${" in str(listed):
            problem = "defaults must be a list with no ${...}, as in defaults: [common, _self_]"
            raise SettingError(str(file), problem)
        if group in KINDS:  # `policy: rollout` names what the file builds on, as it does elsewhere
            parents = [settings.pop(key) for key in ("alias", group) if key in settings]
            listed = [*(f"/{group}/{parent}@_here_" for parent in parents), *listed]
        self.contents[path] = models_beside(as_templates(settings, file.parent), file.parent)
        entries = self._create_defaults_list(str(file), ListConfig(listed))
        kept = [each for entry in entries for each in self._sorted_out(entry, path)]
        return _result(kept, None if group else _package(path, text))

    def _sorted_out(self, entry: InputDefault, parent: str) -> Iterator[InputDefault]:
        """Leave a file to Hydra, and stand in for an entry that chooses a name for a setting."""
        if entry.is_self():
            yield entry
            return
        is_group = isinstance(entry, GroupDefault)
        if isinstance(entry, GroupDefault):
            group, name = (entry.group or "").lstrip("/"), entry.value
        else:
            path = posixpath.join("/", posixpath.dirname(parent), getattr(entry, "path", ""))
            group, _, name = path.lstrip("/").partition("/")
        refuse_hydra_settings({group: name})
        own_group = _group_of_file(parent)
        inherits = group == own_group and not entry.package
        if group == f"{own_group}_kind":
            yield self._stand_in({"kind": name}, "")
        elif inherits:
            yield ConfigDefault(path=f"/{group}/{name}", package="")
        elif group_of(group) if is_group else _group_of_file(f"{group}/{name}") and name:
            choice = Replacement if entry.is_override() else Choice
            package = group if entry.package is None else entry.package
            if not entry.is_optional() or name in names(group_of(group) or group):
                yield self._stand_in(choice("none" if name is None else name), package)
        else:
            yield entry

    def _stand_in(self, contents: Any, package: str) -> ConfigDefault:
        path = f"<{len(self.contents)}>"
        self.contents[path], self._results[path] = contents, _result([], None)
        return ConfigDefault(path=f"/{path}", package=package)


def _package(path: str, text: str) -> str | None:
    """Return where a file's header puts its settings. An experiment's need no header."""
    for comment in leading_comments(text):
        if header := re.fullmatch(r"@package\s+(\S+)", comment):
            return header[1]
    return "_global_" if path.startswith("experiment/") else None


def _result(entries: list[InputDefault], package: str | None) -> ConfigResult:
    return ConfigResult("drop7", "", DictConfig({}), {"package": package}, entries)


_OUR_WAYS = {
    "launcher": "for parallel games, set workers=N, or backend=dask backend.address=HOST:PORT",
    "sweeper|mode": "to sweep, add -m and KEY=a,b, or sweep: {KEY: [a, b]}; to search, drop7 tune",
    "run|sweep|output|output_subdir": "to choose where runs are saved, set results_dir=PATH",
    "job.name": "to name a run, set name=TEXT",
    "searchpath": "to add a config folder, use --config-dir DIR",
}


def refuse_hydra_settings(layer: Mapping[str, Any]) -> None:
    """Raise `SettingError` if `layer` has any key under `hydra`."""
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
