"""Finds the files that settings name (models, code and rounds), to copy them into a run.

A config in a pack may name only the copies beside it.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from drop7.errors import SettingError
from experiments.config.schema import GAUNTLET, SUITE, Tape
from experiments.utils.nested import records
from policies.learned.model import SUFFIX, shipped_models
from policies.learned.settings import UsesModel
from policies.user.settings import IN_MEMORY, UserCode

MANIFEST = "pack.json"  # at the top of a pack
WORKING_FOLDER = "files"  # beside it, for what a user's code read from the working folder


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


def models_beside(value: Any, folder: Path, setting: str = "", *, confined: bool = False) -> Any:
    """Return a file's settings, `value`, with relative paths taken from its `folder`.

    If that lies in a pack, or they are `confined`, a path that leads out of it is refused.
    """
    return _beside(value, folder, setting, confined or pack_around(folder) is not None)


def pack_around(folder: Path) -> Path | None:
    """Return the unpacked pack that a record's `folder` lies in, if there is one."""
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 (this one follows no link)
    manifest = folder.parent.parent / MANIFEST
    with suppress(OSError, ValueError, KeyError, TypeError):
        if folder.parts[-2:] in _folders_in(manifest, manifest.stat().st_mtime_ns):
            return manifest.parent
    return None


def working_files(pack: Path | None) -> dict[str, Path]:
    """Return the files that an unpacked `pack` brings for its code's working folder."""
    if not pack:
        return {}
    files = filter(Path.is_file, sorted((pack / WORKING_FOLDER).rglob("*")))
    return {file.relative_to(pack / WORKING_FOLDER).as_posix(): file for file in files}


@lru_cache(8)  # each variant of a sweep asks
def _folders_in(manifest: Path, _version: int) -> set[tuple[str, ...]]:
    return {Path(name).parts[:2] for name in json.loads(manifest.read_bytes())["files"]}


def _beside(value: Any, folder: Path, setting: str, confined: bool) -> Any:
    if isinstance(value, Mapping):
        return {key: _beside(x, folder, f"{setting}.{key}", confined) for key, x in value.items()}
    if isinstance(value, list):
        return [_beside(item, folder, setting, confined) for item in value]
    # A subclass of str is an interpolation, whose path is not known yet.
    if type(value) is not str or not _is_path(setting, value):
        return value
    if confined:
        file = value.rpartition(":")[0] if setting.endswith("target") else value
        if Path(file).name != file or file == ".." or (folder / file).is_symlink():
            problem = f"names {file}, and in a pack {folder.name} may name only its own files"
            raise SettingError(setting.lstrip("."), problem)
        return str(folder / value)
    if f".{setting}".endswith(".model"):
        return str(folder / value) if os.path.isfile(folder / value) else value  # noqa: PTH113
    return value if value.startswith("~") else str(folder / value)


def _is_path(setting: str, value: str) -> bool:
    *owners, name = setting.split(".")
    if not value or {"tags", "args"} & set(owners) or ".tune.space." in setting:
        return False
    if name == "model":
        return value not in shipped_models()
    if name == "target":
        return owners[-1:] != ["method"] and not value.startswith(IN_MEMORY)
    if [*owners[-1:], name] == ["tape", "rounds"]:
        return value not in (SUITE, *GAUNTLET)
    return [*owners[-1:], name] in (["method", "data"], ["audit", "table"], ["audit", "run"])
