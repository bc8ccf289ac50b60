"""Where numba keeps compiled code, and how a damaged file of that cache is noticed.

numba has no public hook for either, so this module extends some of its private classes. No
extension touches the cache of any code but drop7's kernels and the folders given to `cache_in`.
"""

import hashlib
import io
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name
from numba.core import caching
from numba.core.codegen import get_host_cpu_features
from numba.core.runtime import rtsys

_CHECKSUM_BYTES = 4

_folders: set[Path] = set()  # that `cache_folder` has named
_redirected: dict[Path, tuple[Callable[[], Path], Callable[[], str]]] = {}  # by source


def cache_folder(sources: Iterable[Path], key: str = "") -> Path | None:
    """A folder for code that is compiled from `sources` for this CPU; None if none can be written.

    numba by itself notices edits to a function's own file only, and two kinds of CPU that write to
    one folder at once can file their code under each other's name.
    """
    cpu = numba.config.CPU_NAME or get_host_cpu_name()
    features = numba.config.CPU_FEATURES
    features = get_host_cpu_features() if features is None else features
    digest = hashlib.sha256(ascii([key, features, os.environ.get("DROP7_VECTOR_BYTES")]).encode())
    for source in sources:
        digest.update(source.read_bytes())
    name = re.sub(r"[^\w-]", "_", cpu) + "-" + digest.hexdigest()[:16]
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    try:
        folder = Path(home).expanduser() / "drop7" / name
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # a read-only home, or none: compile every time
        return None
    _folders.add(folder)
    return folder if os.access(folder, os.W_OK) else None


def cache_in(source: Path, find_folder: Callable[[], Path], key: Callable[[], str] = str) -> None:
    """Cache the `cache=True` functions of a `source` file or folder in another folder.

    A function is loaded only if `key()` is what it was when the function was compiled.
    """
    _redirected[source] = find_folder, key


class KernelCache(caching.FunctionCache):
    """Loads a kernel without loading numba's compiler, which is a third of a process's start.

    The machine code needs only numba's runtime, unless it hashes text or uses `parallel=True`.
    After a miss, numba loads its compiler by itself.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _RedirectingLocator(caching.InTreeCacheLocator):
    """Leaves the source's own path out of the cache's, since that path may be a temporary one."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Any:
        for source in (Path(file), *Path(file).parents):
            if source in _redirected:
                locator = cls(function, file)
                find_folder, locator.key = _redirected[source]
                locator._cache_path = str(find_folder() / Path(file).relative_to(source))
                return locator
        return None


class _CheckedCacheFile(caching.IndexDataCacheFile):
    """Ends each file with a checksum. A file that fails it is a miss, and so is written again."""

    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs only a compile the next time
            super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        # An index that was written anew may name a data file that still holds another signature.
        saved_key, data = super().load(key) or (None, None)
        return data if saved_key == key else None

    def _load_index(self) -> Any:
        return super()._load_index() if _is_whole(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_whole(self._data_path(name)) else None

    @contextmanager
    def _open_for_write(self, path: str) -> Iterator[io.BytesIO]:
        yield (content := io.BytesIO())
        with super()._open_for_write(path) as file:
            file.write(content.getvalue() + _checksum(content.getvalue()))  # pickle ignores it


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content, 1).to_bytes(_CHECKSUM_BYTES)  # from 1, so that zeros do not pass


def _is_whole(path: str) -> bool:
    try:
        content = Path(path).read_bytes()
    except OSError:
        return False
    return content[-_CHECKSUM_BYTES:] == _checksum(content[:-_CHECKSUM_BYTES])


def _use_checked_files(cache: Any, function: Any, initialise: Any = caching.Cache.__init__) -> None:
    initialise(cache, function)
    if _folders.intersection(Path(cache.cache_path).parents):
        cache._cache_file.__class__ = _CheckedCacheFile
    if isinstance(locator := cache._impl.locator, _RedirectingLocator):
        usual_key = cache._index_key
        cache._index_key = lambda *given: (*usual_key(*given), locator.key())


caching.CacheImpl._locator_classes.insert(0, _RedirectingLocator)
caching.FunctionCache.__init__ = _use_checked_files
