"""The contents of the files that are chosen by name, and of each command's defaults."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from drop7.errors import SettingError
from experiments.config import catalogue
from experiments.config.compose import Composer
from experiments.config.files import read_file
from experiments.config.schema import KINDS
from experiments.config.values import Layer
from experiments.utils.files import CONF
from experiments.utils.text import suggest

_USUAL = {"policy": "rollout", "evaluator": "learned", "method": "td"}


class Entry(NamedTuple):
    """A policy, an evaluator or a method of the library.

    Attributes:
        settings: Its settings class.
        layers: What its file, and those that it builds on, set.
        recorded: How a run's config.yaml names it, so that no user's folder is needed to read it.
    """

    settings: type
    layers: list[Layer]
    recorded: dict[str, str]


class Library:
    """The shipped files and the user's, each read once. Make a new one to see later edits."""

    def __init__(self) -> None:
        self.own_folder = catalogue.config_dir()
        self.folders = [self.own_folder, CONF] if self.own_folder else [CONF]
        self._files = {group: catalogue.files(group) for group in catalogue.GROUP_NAMES}
        self._composer = Composer(self.folders)
        self._own: dict[Path, list[Layer]] = {}

    def layers(self, group: str, name: object, setting: str) -> list[Layer]:
        """Return the layers of the file `name` of `group`, which `setting` asked for."""
        if not isinstance(name, str) or not (file := self._files[group].get(name)):
            raise catalogue.unknown_name(group, str(name), setting)
        if name in catalogue.shipped_files(group):
            return _shipped(f"{group}/{name}")
        if file not in self._own:
            self._own[file] = self._composer.named(f"{group}/{name}", file)
        return self._own[file]

    def entry(self, group: str, name: object, setting: str) -> Entry:
        """Return the policy, evaluator or method `name`, which `setting` asked for."""
        layers, name = self.layers(group, name, setting), str(name)
        kind = next((layer["kind"] for layer in reversed(layers) if "kind" in layer), None)
        if not isinstance(kind, str) or kind not in KINDS[group]:
            example = f"defaults: [{_USUAL[group]}, _self_]"
            advice = f"write, for example, {example}"
            if kind is not None:
                advice = suggest(str(kind), KINDS[group])
            problem = f"must name the {group} that it builds on; {advice}"
            raise SettingError(str(self._files[group][name]), problem)
        if name in catalogue.shipped_files(group):
            recorded = {group: _versioned(group, name)}
        else:
            recorded = {group: _versioned(group, kind), "label": name}
        layers = [{k: v for k, v in layer.items() if k != "kind"} for layer in layers]
        return Entry(KINDS[group][kind], layers, recorded)


def defaults(command: str = "config") -> Layer:
    """Return what `conf/COMMAND.yaml` sets, with MLFLOW_EXPERIMENT_NAME as the experiment."""
    settings = {key: value for layer in _shipped(command) for key, value in layer.items()}
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME", "")
    if not name.strip():
        return settings
    return settings | {"tracking": settings["tracking"] | {"experiment": name}}


def shipped_experiment_name(command: str) -> str:
    """Return the MLflow experiment that `conf/COMMAND.yaml` names."""
    return _shipped(command)[-1]["tracking"]["experiment"]


@cache
def _shipped(path: str) -> list[Layer]:
    return Composer([CONF]).named(path, CONF / f"{path}.yaml")


@cache
def _versioned(group: str, name: str) -> str:
    """Return the name that an alias such as `champion` stands for today, which keeps its games.

    An alias is a file whose defaults list has one name, and no `_self_`.
    """
    listed = read_file(catalogue.shipped_files(group)[name])["defaults"]
    return listed[0] if len(listed) == 1 else name
