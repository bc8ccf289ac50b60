"""Imports a snapshot of a user's files as a package of its own, from a fresh temporary folder.

That keeps out the modules and bytecode of earlier edits, leaves `sys.path` alone, and lets two
files have the same name. An `import helper` in the user's file becomes an import from that package.
The package and its numba cache are named after the snapshot's hash, so that one process can load
what another has compiled.
"""

import builtins
import hashlib
import os
import pickle
import sys
import threading
import traceback
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import drop7
from policies.user.snapshot import Snapshot

# Any other package could hold kernels, which numba would compile in and not notice upgraded.
_SAFE_TO_CACHE = {*sys.stdlib_module_names, "drop7", "policies", "numba", "numpy"}

_lock = threading.RLock()
_current: dict[str, "_Package"] = {}  # by the snapshot's hash
_packages: dict[str, "_Package"] = {}  # by name; kept, since a function may import when called
_folders: list[TemporaryDirectory[str]] = []  # kept, since a function may read its data when called


def import_snapshot(snapshot: Snapshot) -> ModuleType:
    """Return the `snapshot`'s main module, which is run the first time that it is asked for."""
    with _lock:
        if snapshot.hash not in _current:
            _current[snapshot.hash] = _Package(snapshot)
        return import_module(f"{_current[snapshot.hash].name}.{snapshot.module}")


def forget_modules() -> None:
    """Make the next import of each snapshot run its files again, as a new process would."""
    with _lock:
        _current.clear()


def imported_snapshots() -> list[Snapshot]:
    """List the snapshots that this process has imported."""
    return [package.snapshot for package in list(_packages.values())]


def snapshot_of(module: str) -> Snapshot | None:
    """Return the snapshot that a `module` comes from, if it is a user's."""
    return package.snapshot if (package := _package_of(module)) else None


def is_snapshot_file(path: str) -> bool:
    """Whether a `path` is in the temporary folder of a snapshot, and so is covered by its hash."""
    path = os.path.normpath(path)
    return any(Path(path).is_relative_to(folder.name) for folder in list(_folders))


def describe_error(error: BaseException, source: str | None = None) -> str:
    """Describe an `error`, with the innermost line of a snapshot or of `source` that led to it."""
    cause = f"{type(error).__name__}: {error}"
    place = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        file = frame.f_code.co_filename
        if file == source or _package_of(frame.f_globals.get("__name__", "")):
            place = f"{file}, line {line}, in {frame.f_code.co_name}: "
    text = place + cause
    for folder in list(_folders):
        if isinstance(error, FileNotFoundError) and folder.name in cause:
            text += "; list the files that it reads in the setting `data`"
        text = text.replace(str(Path(folder.name, "_"))[:-1], "")
    for name in list(_packages):
        text = text.replace(f"{name}.", "")
    return text


def _package_of(module: str) -> "_Package | None":
    return _packages.get(module.partition(".")[0])


class _Package:
    """A snapshot's files, written to a temporary folder and registered as a package."""

    def __init__(self, snapshot: Snapshot) -> None:
        from drop7.caching import cache_in

        self.snapshot, self.name = snapshot, f"_drop7_user_{snapshot.hash[:16]}"
        folder = TemporaryDirectory(prefix="drop7-code-", ignore_cleanup_errors=True)
        _folders.append(folder)
        find_cache = cache(partial(_numba_cache, snapshot, Path(folder.name)))
        cache_in(Path(folder.name), find_cache, self._constants)
        self.builtins = vars(builtins) | {"__import__": self._import, "print": _print}
        for name, content in snapshot.files.items():
            file = Path(folder.name, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        spec = ModuleSpec(self.name, None, is_package=True)
        spec.submodule_search_locations = [folder.name]
        for name in list(sys.modules):  # of an earlier run of the same files
            if name.startswith(f"{self.name}."):
                del sys.modules[name]
        sys.modules[self.name] = module_from_spec(spec)
        if not _packages:
            sys.meta_path.insert(0, _Finder())
        _packages[self.name] = self

    def _constants(self) -> str:
        """Hash the globals that numba would compile in, which may have been read from anywhere."""
        import numpy as np

        modules = (x for name, x in sorted(sys.modules.items()) if _package_of(name) is self)
        values = (each for module in modules for each in vars(module).items())
        kinds = int, float, complex, str, bytes, tuple, np.generic, np.ndarray
        digest = hashlib.sha256()
        for name, value in values:
            if isinstance(value, kinds) and not name.startswith("__"):
                with suppress(pickle.PicklingError, TypeError, AttributeError):  # nor can numba
                    digest.update(pickle.dumps((name, value)))
        return digest.hexdigest()

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or top not in self.snapshot.local_names:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self.name}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.name}.{top}"]


def _numba_cache(snapshot: Snapshot, temporary: Path) -> Path:
    """Choose the cache's folder: a `temporary` one if the snapshot uses code that is not hashed."""
    from drop7.caching import cache_folder

    used = (drop7, sys.modules["policies"]) if snapshot.libraries & {"drop7", "policies"} else ()
    sources = (file for each in used for file in sorted(Path(each.__path__[0]).rglob("*.py")))
    is_hashed = snapshot.is_complete and snapshot.libraries <= _SAFE_TO_CACHE
    lasting = cache_folder(sources, snapshot.hash) if is_hashed else None
    return lasting or temporary / "__pycache__"


class _Finder:
    """Loads a snapshot's modules with their package's own `__import__` and `print`."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if _package_of(name) else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = _packages[self.name.partition(".")[0]].builtins
        super().exec_module(module)


def _print(*values: object, file: Any = None, **options: Any) -> None:
    """Print to standard error, since standard output may be JSON or a D7P conversation."""
    print(*values, file=file or sys.stderr, **options)
