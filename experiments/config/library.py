"""The files of `conf/`, composed by Hydra against schemas made from the settings classes.

Only shipped files pass through here. OmegaConf would run any `${...}` in a user's text.
"""

from dataclasses import field, fields, is_dataclass, make_dataclass
from functools import cache
from typing import Any, get_type_hints

from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from omegaconf import MISSING, OmegaConf

from drop7.errors import SettingError
from experiments.config.catalogue import names
from experiments.config.schema import GROUPS, KINDS, Config, TrainConfig
from experiments.config.values import listed_record, shown, suggest, without_none
from experiments.gates import Gate
from policies.user.settings import Target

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
    return _compose(command)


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
    _register_schemas()
    # Hydra's own logging, help and launcher configs are unused, and would be half of the time.
    unused = [{f"override hydra/{group}": None} for group in _HYDRA_GROUPS]
    ConfigStore.instance().store(name="drop7", node={"defaults": [config_name, *unused]})
    # Step aside from, and then restore, the Hydra of an application that calls this one.
    state = GlobalHydra.instance()
    theirs, state.hydra = state.hydra, None
    try:
        with initialize_config_module("conf", version_base="1.3"):
            composed = compose("drop7")
    finally:
        GlobalHydra.instance().hydra = theirs
    return _without_missing(OmegaConf.to_container(composed, resolve=False))


@cache
def _register_schemas() -> None:
    store = ConfigStore.instance()
    store.store(name="schema", node=_schema(Config))
    store.store(name="train_schema", node=_schema(TrainConfig))
    for group, kinds in KINDS.items():
        for kind, settings in kinds.items():
            store.store(group=f"{group}_kind", name=kind, node=_schema(settings, kind=kind))


def _schema(settings: type, **fixed: str) -> type:
    """The structured config of a settings class, with the parts chosen by name left open."""
    hints = get_type_hints(settings)
    members: list[Any] = [(name, str, field(default=value)) for name, value in fixed.items()]
    for member in fields(settings):
        annotation = hints[member.name]
        inner, optional = without_none(annotation)
        if inner in GROUPS or inner in (Gate, Target) or listed_record(inner):
            annotation = Any
        elif isinstance(inner, type) and is_dataclass(inner):
            annotation = _schema(inner) | None if optional else _schema(inner)
        members.append((member.name, annotation, field(default=MISSING)))
    return make_dataclass(settings.__name__, members)


def _without_missing(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    return {key: _without_missing(value) for key, value in tree.items() if value != MISSING}
