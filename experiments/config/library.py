"""The files of `conf/`, composed by Hydra against schemas made from the settings classes.

Only shipped files pass through here. OmegaConf would run any `${...}` in a user's text.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field, fields, is_dataclass, make_dataclass
from functools import cache
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton
from hydra.core.utils import JobRuntime
from hydra.version import VersionBase
from omegaconf import MISSING, OmegaConf
from omegaconf.basecontainer import BaseContainer

from drop7.errors import SettingError
from experiments.config.catalogue import names
from experiments.config.schema import GROUPS, KINDS, Config, TrainConfig
from experiments.config.values import listed_record, setting_types, shown, without_none
from experiments.gates import Gate
from experiments.utils.conf_folder import CONF
from experiments.utils.spelling import suggest
from policies import PolicySettings
from policies.user.settings import Target

_HYDRA_STATE = (ConfigStore, GlobalHydra, JobRuntime, VersionBase)
_HYDRA_LOCK = threading.Lock()
_HYDRA_GROUPS = (
    "output",
    "launcher",
    "sweeper",
    "help",
    "hydra_help",
    "hydra_logging",
    "job_logging",
)


def defaults(command: str = "config") -> dict[str, Any]:
    """What `conf/COMMAND.yaml` sets, with MLFLOW_EXPERIMENT_NAME as the default experiment."""
    settings = _compose(command)
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME", "")
    if not name.strip():
        return settings
    return settings | {"tracking": settings["tracking"] | {"experiment": name}}


def shipped_experiment_name(command: str) -> str:
    """The MLflow experiment of a command that is told of none."""
    return _compose(command)["tracking"]["experiment"]


def check_name(group: str, name: object, setting: str) -> str:
    if name not in names(group):
        if ".py:" in str(name) and "python" in names(group):
            problem = f"for your own {group}, write {setting}=python {setting}.target=FILE.py:NAME"
            raise SettingError(setting, problem)
        problem = f"there is no {group} {shown(name)}; {suggest(str(name), names(group))}"
        raise SettingError(setting, problem + ("; to sweep, add -m" if "," in str(name) else ""))
    return str(name)


def shipped(group: str, name: object, setting: str) -> dict[str, Any]:
    """The contents of `conf/GROUP/NAME.yaml`, which the user asked for as `setting`."""
    return _compose(f"{group}/{check_name(group, name, setting)}")[group]


@cache
def _compose(config_name: str) -> dict[str, Any]:
    # Hydra's own logging, help and launcher configs are unused, and would be half of the time.
    unused = [{f"override hydra/{group}": None} for group in _HYDRA_GROUPS]
    with _own_hydra(), initialize_config_dir(str(CONF), version_base="1.3"):
        ConfigStore.instance().store(name="drop7", node={"defaults": [config_name, *unused]})
        composed = compose("drop7")
    return _without_missing(OmegaConf.to_container(composed, resolve=False))


@contextmanager
def _own_hydra() -> Iterator[None]:
    """Set aside Hydra's global state, which may belong to an application that calls drop7.

    Hydra's `Singleton.set_state` would put back copies, and the application holds the originals.
    """
    with _HYDRA_LOCK:
        Plugins.instance()  # loaded once, and their configs belong in the application's store
        builtin = {"hydra": ConfigStore.instance().repo["hydra"]}
        instances, resolvers = Singleton._instances, BaseContainer._resolvers
        try:
            Singleton._instances = {k: v for k, v in instances.items() if k not in _HYDRA_STATE}
            BaseContainer._resolvers = dict(resolvers)
            ConfigStore.instance().repo = builtin | _schemas()
            yield
        finally:
            Singleton._instances, BaseContainer._resolvers = instances, resolvers


@cache
def _schemas() -> dict[str, Any]:
    """The contents of a config store that has only our schemas. Call it within `_own_hydra`."""
    store = ConfigStore.instance()
    store.store(name="schema", node=_schema(Config))
    store.store(name="train_schema", node=_schema(TrainConfig))
    for group, kinds in KINDS.items():
        for kind, settings in kinds.items():
            store.store(group=f"{group}_kind", name=kind, node=_schema(settings, kind=kind))
    return store.repo


def _schema(settings: type, **fixed: str) -> type:
    """The structured config of a settings class, with the parts chosen by name left open."""
    hints = setting_types(settings)
    members: list[Any] = [(name, str, field(default=value)) for name, value in fixed.items()]
    for member in fields(settings):
        annotation = hints[member.name]
        inner, optional = without_none(annotation)
        if inner in GROUPS or inner in (Gate, Target) or listed_record(inner):
            annotation = Any
        elif inner == dict[str, PolicySettings]:
            annotation = dict[str, Any]
        elif isinstance(inner, type) and is_dataclass(inner):
            annotation = _schema(inner) | None if optional else _schema(inner)
        members.append((member.name, annotation, field(default=MISSING)))
    return make_dataclass(settings.__name__, members)


def _without_missing(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    return {key: _without_missing(value) for key, value in tree.items() if value != MISSING}
