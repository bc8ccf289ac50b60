"""How kernels are compiled: cached, without the GIL, and never with fast-math."""

import sys
from collections.abc import Callable
from functools import cache
from math import inf
from pathlib import Path
from time import monotonic
from typing import Any

import numba
from numba.core import event

from drop7.caching import KernelCache, cache_folder, cache_in

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def helper(function: Callable[..., Any]) -> Any:
    """Part of a kernel, and cached with it. It allocates nothing, and Python must never call it."""
    return numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def kernel(function: Callable[..., Any], *, allocates: bool = True) -> Any:
    """Compile on first use. A kernel may use `drop7`, its own folder and the folders above it."""
    compiled = numba.njit(nogil=True, _nrt=allocates, **_OPTIONS)(function)
    folder = _cache_folder(sys.modules[function.__module__].__package__ or "")
    if folder and not numba.config.DISABLE_JIT:
        # Not filed by the source's path, so that all copies of drop7 share one cache.
        cache_in(Path(function.__code__.co_filename), lambda: folder / function.__module__)
        compiled._cache = KernelCache(function)
    return compiled


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that makes and returns no arrays, and so is quicker to call."""
    return kernel(function, allocates=False)


@cache
def _cache_folder(package: str) -> Path | None:
    """Named after every source a kernel may use: numba notices edits to its own file only."""
    parts = package.split(".")
    packages = {"drop7", *(".".join(parts[: end + 1]) for end in range(len(parts)))}
    folders = (Path(sys.modules[name].__path__[0]) for name in sorted(packages - {""}))
    return cache_folder(source for folder in folders for source in sorted(folder.glob("*.py")))


class _CompileListener(event.Listener):
    def __init__(self) -> None:
        self.callback: Callable[[], None] | None = None
        self.latest = -inf

    def on_start(self, _: object) -> None:
        self.latest = monotonic()
        callback, self.callback = self.callback, None
        if callback is not None:
            callback()

    def on_end(self, _: object) -> None:
        self.latest = monotonic()


_listener = _CompileListener()
event.register("numba:compile", _listener)


def on_compile(callback: Callable[[], None]) -> None:
    """Call back once, the next time that a kernel is not in the cache."""
    _listener.callback = callback


def last_compiled() -> float:
    """When this process last began or finished compiling a function, by `time.monotonic`."""
    return _listener.latest
