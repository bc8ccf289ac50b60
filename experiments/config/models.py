"""Finds the files that settings name (models, code and rounds), to copy them into a run."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from experiments.config.schema import GAUNTLET, SUITE, Tape
from experiments.utils.nested import records
from policies.learned.model import SUFFIX, shipped_models
from policies.learned.settings import UsesModel
from policies.user.settings import IN_MEMORY, UserCode


def model_users(value: Any) -> Iterator[UsesModel]:
    """Yield each settings record within `value` that names a model."""
    return (record for record in records(value) if isinstance(record, UsesModel))


def recorded_name(user: UsesModel) -> str:
    """Return what config.yaml calls the model of `user`: its shipped name, or its copy's."""
    shipped = user.model in shipped_models()
    return user.model if shipped else f"model-{user.loaded.hash[:12]}{SUFFIX}"


def model_hashes(*settings: Any) -> dict[str, str]:
    """Return the hash of each model that `settings` use, by its recorded name."""
    users = (user for each in settings for user in model_users(each))
    return {recorded_name(user): user.loaded.hash for user in users}


def model_copies(settings: Any) -> dict[str, bytes]:
    """Return the user's own files that `settings` name, by their names in config.yaml."""
    own = {recorded_name(user): user.loaded for user in model_users(settings)}
    copies = {name: model.to_bytes() for name, model in own.items() if name.endswith(SUFFIX)}
    for tape in (part for part in records(settings) if isinstance(part, Tape)):
        copies |= tape.copies()
    snapshots = (part.snapshot for part in records(settings) if isinstance(part, UserCode))
    return copies | {each.saved_name: each.to_bytes() for each in snapshots if each}


def copy_names(part: Any) -> Iterator[tuple[str, str]]:
    """Yield each file that one settings record names, with the name that its copy would have."""
    if isinstance(part, UsesModel) and str(part.model).endswith(SUFFIX):
        yield part.model, recorded_name(part)
    if isinstance(part, UserCode) and part.snapshot:
        yield str(part.target).rpartition(":")[0], part.snapshot.saved_name
    if isinstance(part, Tape):
        files = (word for word in part.rounds if word not in (SUITE, *GAUNTLET))
        yield from zip(files, part.copies(), strict=True)


def models_beside(value: Any, folder: Path, setting: str = "") -> Any:
    """Return a file's settings, `value`, with relative paths taken from its `folder`."""
    if isinstance(value, Mapping):
        return {key: models_beside(item, folder, f"{setting}.{key}") for key, item in value.items()}
    if isinstance(value, list):
        return [models_beside(item, folder, setting) for item in value]
    *owners, name = setting.split(".")
    # A subclass of str is an interpolation, whose path is not known yet.
    if type(value) is not str or {"tags", "args"} & set(owners) or ".tune.space." in setting:
        return value
    if name == "model" and value not in shipped_models() and os.path.isfile(folder / value):  # noqa: PTH113
        return str(folder / value)
    if [*owners[-1:], name] == ["tape", "rounds"] and not value.startswith("~"):
        return value if value in (SUITE, *GAUNTLET) else str(folder / value)
    if [*owners[-1:], name] == ["method", "data"] and value and not value.startswith("~"):
        return str(folder / value)
    if (
        name == "target"
        and owners[-1:] != ["method"]
        and value
        and not value.startswith(("~", IN_MEMORY))
    ):
        return str(folder / value)
    return value
