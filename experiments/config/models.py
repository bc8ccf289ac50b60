"""Models among the settings. A user's own is copied beside the config.yaml that names it."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from experiments.nested import records
from policies.learned.model import SUFFIX, shipped_models
from policies.learned.settings import UsesModel


def model_users(value: Any) -> Iterator[UsesModel]:
    return (record for record in records(value) if isinstance(record, UsesModel))


def recorded_name(user: UsesModel) -> str:
    """What config.yaml calls the model: no path of this machine."""
    shipped = user.model in shipped_models()
    return user.model if shipped else f"model-{user.loaded.hash[:12]}{SUFFIX}"


def model_hashes(*settings: Any) -> dict[str, str]:
    users = (user for each in settings for user in model_users(each))
    return {recorded_name(user): user.loaded.hash for user in users}


def model_copies(settings: Any) -> dict[str, bytes]:
    own = {recorded_name(user): user.loaded for user in model_users(settings)}
    return {name: model.to_bytes() for name, model in own.items() if name.endswith(SUFFIX)}


def models_beside(value: Any, folder: Path, key: str = "") -> Any:
    """An experiment file's settings, with each model that lies beside it named by its path."""
    if isinstance(value, Mapping):
        return {name: models_beside(item, folder, str(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [models_beside(item, folder, key) for item in value]
    is_model = key.rpartition(".")[2] == "model" and isinstance(value, str)
    if is_model and value not in shipped_models() and os.path.isfile(folder / value):  # noqa: PTH113
        return str(folder / value)
    return value
