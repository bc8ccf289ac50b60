"""Runs work on many cores, on this machine or on a Dask cluster.

A `Pool` holds the work. A backend starts workers and gives each one a thread, on which the pool
sends it requests. A worker answers them with the pool's handler, and knows nothing else.

A worker takes about a second to start, so a command keeps its workers from one pool to the next.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

_kept: ContextVar[tuple[dict[Any, Any], ExitStack] | None] = ContextVar("kept", default=None)


@contextmanager
def keep_workers() -> Iterator[None]:
    """Let the pools inside this block share their workers, and end them all when it is left.

    Put it around a whole command or Python call. Inside another such block, it does nothing.
    """
    with ExitStack() as stack:
        if _kept.get() is None:
            stack.callback(_kept.reset, _kept.set(({}, stack)))
        yield


def kept(make: Callable[..., T], *arguments: Any) -> T:
    """Return `make(*arguments)`, which is made once inside `keep_workers` and closed at its end."""
    scope = _kept.get()
    assert scope is not None, "needs keep_workers"
    made, stack = scope
    if (key := (make, Path.cwd(), *arguments)) not in made:  # a worker stays where it started
        made[key] = stack.enter_context(closing(make(*arguments)))  # type: ignore[type-var]
    return made[key]
