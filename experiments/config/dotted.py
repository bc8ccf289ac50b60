"""Splits a dotted setting into names, so that its two spellings compare equal."""

from dataclasses import is_dataclass
from functools import cache
from typing import get_type_hints

from experiments.config.catalogue import GROUP_NAMES
from experiments.config.schema import GROUPS, KINDS, Config, TrainConfig
from experiments.config.values import listed_record, without_none

Names = tuple[str, ...]


def setting_names(key: str) -> Names:
    """Return the names in the dotted `key`, less a last one that only repeats its group.

    `candidate.policy=fair` says the same as `candidate=fair`. But `candidate.evaluator` is a
    setting of its own, since a candidate is no evaluator.
    """
    names = tuple(key.split("."))
    return names[:-1] if names[-2:] in _chosen_by_name() else names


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
