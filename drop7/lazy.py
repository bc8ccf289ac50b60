"""Public names that load on first use, so that reading settings never waits for numba."""

import time
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

IMPORTED_AT = time.time()  # a source edited since then may not be the code that is running


def lazy_names(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """Return a module-level `__getattr__` that imports names on first use.

    Args:
        package: The package that offers the names.
        homes: For each name, the module of that package that defines it.
    """

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find
