"""Finds config files by name, in the shipped `conf/` and in the user's config folder.

It does not import Hydra, so that `--help` can list the names quickly.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from drop7.errors import SettingError
from experiments.utils.files import CONF
from experiments.utils.text import suggest

GROUP_NAMES = ("policy", "evaluator", "gate", "experiment", "method")
SUFFIXES = (".yaml", ".yml")
VARIABLE = "DROP7_CONFIG_DIR"

chosen_dir: ContextVar[str | None] = ContextVar("chosen_dir", default=None)


@contextmanager
def using_config_dir(folder: str | os.PathLike[str] | None) -> Iterator[None]:
    """Make `folder` the user's config folder within the block. None leaves it to the variable."""
    token = chosen_dir.set(None if folder is None else os.fspath(folder))
    try:
        yield
    finally:
        chosen_dir.reset(token)


def config_dir() -> Path | None:
    """Return the user's config folder, or None if they have named none."""
    chosen = chosen_dir.get()
    if not (name := os.environ.get(VARIABLE) if chosen is None else chosen):
        return None
    if not os.path.isdir(folder := Path(os.path.expanduser(name))):  # noqa: PTH111, PTH112
        raise SettingError("--config-dir" if chosen else VARIABLE, f"{name} is not a folder")
    return None if folder.samefile(CONF) else folder


def files(group: str) -> dict[str, Path]:
    """Return the files of `group` by name, or refuse a user's file that has a shipped name."""
    folder, shipped = config_dir(), shipped_files(group)
    own = _files_in(folder / group) if folder else {}
    for name in sorted(own.keys() & shipped.keys()):
        raise SettingError(str(own[name]), f"has the name of a shipped {group}; rename the file")
    return shipped | own


@cache
def shipped_files(group: str) -> dict[str, Path]:
    """Return the shipped files of `group` by name."""
    return _files_in(CONF / group)


def names(group: str) -> list[str]:
    """Return the names in `group`: the shipped ones, and then the user's."""
    return list(files(group))


def group_of_path(path: str) -> str | None:
    """Return the group of a file's `path`, such as "policy/quick", if it is one of drop7's."""
    folder, slash, _ = path.partition("/")
    return folder if slash and folder in GROUP_NAMES else None


def unknown_name(group: str, name: str, setting: str) -> SettingError:
    """Return the error for `setting`, which asked for a `name` that `group` does not have."""
    from experiments.config.values import shown

    if ".py:" in name and "python" in names(group):
        problem = f"for your own {group}, write {setting}=python {setting}.target=FILE.py:NAME"
        return SettingError(setting, problem)
    sweeps = "," in name or name.startswith("glob(")
    advice = suggest(name, names(group)) + "; to sweep, add -m" * sweeps
    if name in names_beside([Path("conf", group)]):
        advice = f"to use the one in conf/{group}/, add --config-dir conf or set {VARIABLE}"
    return SettingError(setting, f"there is no {group} {shown(name)}; {advice}")


def named_file(name: str) -> Path:
    """Return the file that `--config-name` means: in the config folder, or else in this one."""
    folders = [*filter(None, [config_dir()]), Path()]
    if file := find_file(name, folders):
        return file
    advice = f"did you mean experiment={name}?"
    if name not in names("experiment"):
        advice = suggest(
            name, names_beside(folders), otherwise="--config-dir DIR says where to look"
        )
    places = " or ".join(f"{folder}/" for folder in folders)
    raise SettingError("--config-name", f"there is no file {name[:60]!r} in {places}; {advice}")


def find_file(name: str, folders: list[Path]) -> Path | None:
    """Return the first file in `folders` that is called `name`, with or without its suffix."""
    endings = ("",) if name.lower().endswith(SUFFIXES) else SUFFIXES
    paths = (folder / (name + ending) for folder in folders for ending in endings)
    return next(filter(os.path.isfile, paths), None)


def names_beside(folders: list[Path]) -> list[str]:
    """Return the names of the config files directly in `folders`, to suggest one of them."""
    found = (folder.glob("*.y*ml") for folder in filter(os.path.isdir, folders))
    return sorted({file.stem for files in found for file in files})


def _files_in(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for file in sorted(folder.rglob("*")):
        inner = file.relative_to(folder)
        # Editors and notebooks keep hidden copies.
        if file.suffix not in SUFFIXES or any(part.startswith(".") for part in inner.parts):
            continue
        if (other := found.setdefault(inner.with_suffix("").as_posix(), file)) != file:
            raise SettingError(str(file), f"has the same name as {other}; keep one of them")
    return found
