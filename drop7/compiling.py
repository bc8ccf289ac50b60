"""How kernels are compiled: cached, without the GIL, and never with fast-math."""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def helper(function: Callable[..., Any]) -> Any:
    """Part of a kernel, and cached with it. It allocates nothing, and Python must never call it."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def kernel(function: Callable[..., Any], *, allocates: bool = True) -> Any:
    """Compile on first use. A kernel may use `drop7`, its own folder and the folders above it."""
    folder = _cache_folder(sys.modules[function.__module__].__package__ or "")
    users_own = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder or "")
    try:
        return numba.njit(cache=folder is not None, nogil=True, _nrt=allocates, **_OPTIONS)(
            function
        )
    finally:
        numba.config.CACHE_DIR = users_own


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that makes and returns no arrays, and so is quicker to call."""
    return kernel(function, allocates=False)


@cache
def _cache_folder(package: str) -> Path | None:
    """Named after every source a kernel may use: numba notices edits to its own file only."""
    parts = package.split(".")
    packages = {"drop7", *(".".join(parts[: end + 1]) for end in range(len(parts)))}
    digest = hashlib.sha256(os.environ.get("DROP7_VECTOR_BYTES", "").encode())
    for name in sorted(packages - {""}):
        for source in sorted(Path(sys.modules[name].__path__[0]).glob("*.py")):
            digest.update(source.read_bytes())
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    try:
        folder = Path(home).expanduser() / "drop7" / digest.hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # a read-only home, or none: compile every time
        return None
    return folder if os.access(folder, os.W_OK) else None


class _FirstCompile(event.Listener):
    def __init__(self) -> None:
        self.callback: Callable[[], None] | None = None

    def on_start(self, _: object) -> None:
        callback, self.callback = self.callback, None
        if callback is not None:
            callback()

    def on_end(self, _: object) -> None:
        pass


_first_compile = _FirstCompile()
event.register("numba:compile", _first_compile)


def on_compile(callback: Callable[[], None]) -> None:
    """Call back once, the next time that a kernel is not in the cache."""
    _first_compile.callback = callback
