"""Settings as files and overrides spell them: plain data, and dotted names."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache, lru_cache, partial
from typing import Any, get_type_hints

from omegaconf import ListConfig

from drop7.errors import SettingError
from experiments.config.catalogue import GROUP_NAMES
from experiments.config.schema import GROUPS, KINDS, Config, TrainConfig
from experiments.config.values import listed_record, without_none
from experiments.gates import Gate
from policies.later import unsaved

_KIND_OF = {
    settings: {group: name} for group, kinds in KINDS.items() for name, settings in kinds.items()
}


def as_written(value: Any) -> Any:
    """Return a settings object as a file would say it, and any other `value` as it is."""
    if isinstance(value, list | tuple | ListConfig):
        return [as_written(item) for item in value]
    if callable(value) or not is_dataclass(value):
        return value
    if isinstance(value, Gate):
        return value.to_config()
    kind = _KIND_OF.get(type(value), {})
    if not kind and isinstance(value, tuple(GROUPS)):
        raise SettingError(type(value).__name__, "is not one of the kinds that `policies` lists")
    return kind | {member.name: as_written(getattr(value, member.name)) for member in fields(value)}


def with_paths(value: Any, written: Any, *, as_saved: bool = False) -> Any:
    """Return every setting of `value`, with the user's files named by their paths.

    `written` is the form of `value` that a run records, which names the run's copies of the files.
    `as_saved` leaves out the settings that such a record has only once they are changed.
    """
    within = partial(with_paths, as_saved=as_saved)
    if isinstance(value, Gate) or value is None:
        return written
    if is_dataclass(value) and not callable(value):
        left_out = unsaved(value) if as_saved else ()
        own = {x.name: getattr(value, x.name) for x in fields(value) if x.name not in left_out}
        return written | {
            name: within(part, written[name]) if name in written else as_written(part)
            for name, part in own.items()
        }
    if isinstance(value, dict):
        return {key: within(part, written[key]) for key, part in value.items()}
    if isinstance(value, list) and all(map(is_dataclass, value)):
        return list(map(within, value, written))
    return value if isinstance(value, str | list) or callable(value) else written


def brief(value: Any) -> str:
    """Return `value` as an override would say it."""
    value = as_written(value)
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{brief(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(brief, value)) + "]"
    if isinstance(value, bool):
        return str(value).lower()
    return "none" if value is None else str(getattr(value, "__name__", value))


Names = tuple[str, ...]


@lru_cache(1000)  # each variant of a sweep has the same keys
def setting_names(key: str) -> Names:
    """Return the names in the dotted `key`, less a last one that only repeats its group.

    `candidate.policy=fair` says the same as `candidate=fair`. But `candidate.evaluator` is a
    setting of its own, since a candidate is no evaluator.
    """
    names = tuple(key.split("."))
    return names[:-1] if names[-2:] in _chosen_by_name() else names


def names_afresh(group: str, settings: Mapping[str, Any]) -> bool:
    """Return whether `settings` name a policy or the like, or state a whole gate."""
    return {"name", "conditions"} <= settings.keys() if group == "gate" else group in settings


def group_of(key: str) -> str | None:
    """Return the group of `conf/` from which the dotted `key` takes a name, if there is one."""
    name = key.rpartition(".")[2]
    return name if name in GROUP_NAMES else dict(_chosen_by_name()).get(name)


@cache
def _chosen_by_name() -> set[tuple[str, str]]:
    """(setting, group), for every setting that takes a name from a group of `conf/`."""
    pairs = set()
    waiting = [Config, TrainConfig, *(kind for kinds in KINDS.values() for kind in kinds.values())]
    for settings in waiting:
        for name, annotation in get_type_hints(settings).items():
            wanted = listed_record(annotation) or without_none(annotation)[0]
            if wanted in GROUPS:
                pairs.add((name, GROUPS[wanted]))
            elif is_dataclass(wanted) and wanted not in waiting:
                waiting.append(wanted)
    return pairs
