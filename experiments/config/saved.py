"""Reads a config that drop7 saved. It may come from anyone, so it is data and nothing more."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from drop7.errors import SettingError
from experiments.config.models import models_beside
from experiments.config.schema import COMMAND_SETTINGS
from experiments.config.values import Layer, Verbatim
from experiments.utils.nested import flatten

# One of these is in the folder of every run, audit, tuning and training.
_RESULTS = (
    *("summary.json", "games.csv", "audit.json", "tune.json", "study.json"),
    *("laps.json", "checkpoint.npz"),
)
_NEVER_SAVED = ("defaults", "experiment", "sweep", *COMMAND_SETTINGS)


def result_beside(file: Path) -> str | None:
    """Return the name of a result in the folder of `file`, which makes that a saved config."""
    folders = file.parent, Path(os.path.realpath(file)).parent
    return next((x for x in _RESULTS for folder in folders if os.path.lexists(folder / x)), None)


def saved_layer(settings: Layer, file: Path) -> Layer:
    """Return the `settings` of the saved config `file`, or refuse one that drop7 never saves."""
    for key, value in (dict.fromkeys(settings.keys() - {"tracking"}) | flatten(settings)).items():
        if not _is_ever_saved(key, value):
            raise SettingError(
                key,
                f"is not allowed in {file}, which lies beside {result_beside(file)} and so is a "
                "saved config; remove it, or move a file of your own to another folder",
            )
    return _verbatim(models_beside(settings, file.parent))


def _is_ever_saved(key: str, value: Any) -> bool:
    if key.startswith("tune.space."):  # each entry becomes an override
        return key.split(".")[2] == "candidate" and "${" not in str(value)
    return key == "tracking.experiment" or key.partition(".")[0] not in _NEVER_SAVED


def _verbatim(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _verbatim(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_verbatim, value))
    return Verbatim(value) if isinstance(value, str) and "${" in value else value
