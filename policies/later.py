"""Marks the settings that were added after a release.

Stored games, ledgers and trainings are known by hashes of their settings. A setting that is marked
here stays out of those hashes while it has its default, so that adding it changes none of them.
"""

from copy import copy
from dataclasses import field, fields, is_dataclass
from typing import Any


def added_later(default: Any, *, saved: bool = True) -> Any:
    """Declare a dataclass field that is left out of hashes while it has this `default`.

    Unless it is `saved`, a config.yaml then leaves it out too. A new setting needs that, since
    sweeps and blocks of fresh seeds are known by their whole configs.
    """
    metadata = {"unhashed": default, "saved": saved}
    if isinstance(default, list | dict):
        return field(default_factory=lambda: copy(default), metadata=metadata)
    return field(default=default, metadata=metadata)


def unhashed(settings: Any) -> set[str]:
    """Name the fields of a `settings` record that were added later, and have their default."""
    later = (member for member in fields(settings) if "unhashed" in member.metadata)
    return {
        each.name for each in later if getattr(settings, each.name) == each.metadata["unhashed"]
    }


def unsaved(settings: Any) -> set[str]:
    """Name the fields of a `settings` record that its config.yaml leaves out."""
    optional = {each.name for each in fields(settings) if not each.metadata.get("saved", True)}
    return optional and optional & unhashed(settings)


def without_unhashed(written: Any, settings: Any) -> Any:
    """Return `written`, a file's form of `settings`, less what `unhashed` names at any depth."""
    if isinstance(settings, list):
        return list(map(without_unhashed, written, settings))
    if not (is_dataclass(settings) and isinstance(written, dict)):
        return written
    kept = (name for name in written if name not in unhashed(settings))
    return {name: without_unhashed(written[name], getattr(settings, name, None)) for name in kept}
