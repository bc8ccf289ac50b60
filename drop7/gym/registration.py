"""Makes the id known to Gymnasium without importing it.

Gymnasium finds "drop7:Drop7-v0" by importing drop7, which runs nothing if drop7 was imported
earlier, and it has no plug-in entry points. So if it is not loaded yet, a finder waits for it.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

ENVIRONMENT_ID = "Drop7-v0"


def register_with_gymnasium() -> None:
    """Register the environment's id now if Gymnasium is loaded, or else as soon as it is."""
    if gymnasium := sys.modules.get("gymnasium"):
        _register(gymnasium)
    else:
        sys.meta_path.insert(0, _AfterGymnasium())


def _register(gymnasium: ModuleType) -> None:
    if ENVIRONMENT_ID not in gymnasium.registry:
        gymnasium.register(
            ENVIRONMENT_ID,
            entry_point="drop7.gym.single:Drop7Env",
            vector_entry_point="drop7.gym.vector:Drop7VectorEnv",
        )


class _AfterGymnasium:
    """An import finder that wraps Gymnasium's own loader in a `_RegisteringLoader`."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "gymnasium":
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if spec.loader is not None:
                    spec.loader = _RegisteringLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _RegisteringLoader:
    """An import loader that loads Gymnasium, and then registers the environment's id."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _register(module)
