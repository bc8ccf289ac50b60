"""Watches, in a worker's process, what a user's code reads from outside its snapshot.

Such an *input* is a file, a folder's listing, an environment variable or an installed package.
Python reports most of them to an audit hook. Whatever could read behind Python's back, such as
another program or an unfamiliar compiled library, is an input whose state is never the same twice.

A *revision* is a file in `results_dir/inputs` that lists what one snapshot of the code has read,
and in which state. Its random name is part of the fingerprint of whatever the code answers. A
command carries on a revision whose inputs are all unchanged, and otherwise begins a new one. Inputs
are added before the answers that rest on them are stored, so a lost revision only costs time.
"""

import hashlib
import json
import os
import secrets
import stat
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property, wraps
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder
from itertools import takewhile
from pathlib import Path
from types import FrameType
from typing import Any, Literal, NamedTuple
from weakref import WeakSet

from experiments.utils.files import file_lock, replace_file
from experiments.utils.nested import digest
from policies.user import importing

Kind = Literal["file", "status", "listing", "variable", "package", "unknown"]

MAX_INPUTS = 1000
MAX_HASHED_BYTES = 200_000_000  # a larger file is known by its size and time
# Their compiled code reads only files that their Python has opened or looked for.
_FAMILIAR = {"numpy", "scipy", "numba", "llvmlite", "pandas", "sklearn", "torch", "yaml"}
_OWN = {"drop7", "policies", "experiments", "conf"}
# What these read decides where caches go and how many threads start, and never an answer.
_PLUMBING = (
    *("numba.", "llvmlite.", "drop7.caching.", "drop7.compiling.", "tempfile.", "linecache."),
    *("threadpoolctl.", "joblib.externals.loky.backend.context."),
)
_UNSEEN = {
    *("subprocess.Popen", "_posixsubprocess.fork_exec", "os.system", "os.exec", "os.fork"),
    *("os.posix_spawn", "os.spawn", "os.chdir", "socket.connect", "socket.sendto"),
    *("sqlite3.connect", "ctypes.dlopen"),
}


class Input(NamedTuple):
    """Something that code has read, with a hash of its state at the time."""

    kind: Kind
    name: str
    state: str


Seen = dict[str, set[Input]]  # by the hash of the snapshot whose code read them


def state_of(kind: Kind, name: str) -> str:
    """Hash what code would find in an input now. A variable's value may be a secret."""
    try:
        found = _STATES[kind](name)
    except (OSError, ValueError) as error:
        found = type(error).__name__
    return hashlib.sha256(ascii(found).encode()).hexdigest()[:32]


def _file_state(name: str) -> object:
    status = os.stat(name)  # noqa: PTH116
    if stat.S_ISDIR(status.st_mode) or name == os.devnull:
        return "no content"
    if not stat.S_ISREG(status.st_mode):  # a pipe or a device
        return secrets.token_hex()
    if status.st_size > MAX_HASHED_BYTES:
        return status.st_size, status.st_mtime_ns
    return _content_hash(os.path.abspath(name), status.st_size, status.st_ctime_ns)  # noqa: PTH100


@cache
def _content_hash(path: str, *version: int) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _package_state(name: str) -> object:
    """The sizes and times of its files, which any upgrade or edit changes."""
    spec = PathFinder.find_spec(name)
    files = [spec.origin] if spec and spec.origin else []
    for top in (spec and spec.submodule_search_locations) or ():
        for folder, inner, names in os.walk(top):
            inner[:] = sorted(set(inner) - {"__pycache__"})
            files += [os.path.join(folder, each) for each in sorted(names)]  # noqa: PTH118
    return [(each.st_size, each.st_mtime_ns) for each in map(os.lstat, files)]


_STATES: dict[Kind, Callable[[str], object]] = {
    "file": _file_state,
    "status": _file_state,  # of a file that was looked for, and perhaps never opened
    "listing": lambda name: sorted(os.listdir(name)),  # noqa: PTH208
    "variable": lambda name: os.environ.get(name),
    "package": _package_state,
    "unknown": lambda name: secrets.token_hex(),
}


class Watcher:
    """Notes the inputs of every snapshot that this process runs. It cannot be taken off again."""

    def __init__(self) -> None:
        self._seen: Seen = defaultdict(set)
        self._packages: dict[str, Input] = {}
        self._modules = 0  # how many there were when the packages were last listed
        self._calling_thread = threading.current_thread()
        self._noting = threading.local()
        sys.addaudithook(self._audit)
        # Python reports none of these.
        environ: Any = type(os.environ)
        environ.__getitem__ = self._spy(environ.__getitem__, "variable", 1)
        environ.__iter__ = self._spy(environ.__iter__, "unknown", 0)
        for name in ("stat", "access"):
            real = getattr(os, name)
            setattr(os, name, spy := self._spy(real, "status", 0))
            for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
                able.update([spy] * (real in able))

    def seen(self) -> Seen:
        """Return all the inputs so far."""
        if self._modules != len(sys.modules):
            self._modules = len(sys.modules)
            self._note_packages()
        return {key: set(inputs) for key, inputs in self._seen.items()}

    def _note_packages(self) -> None:
        """Which package uses which cannot be told, so code that uses any depends on them all."""
        modules = dict(sys.modules)
        tops = {_top(name) for name in modules}
        compiled = {_top(name) for name, module in modules.items() if _is_compiled(module)}
        for snapshot in importing.imported_snapshots():
            if not (used := set(filter(is_library, snapshot.libraries))):
                continue
            for name in set(filter(is_library, tops)) - self._packages.keys():
                self._packages[name] = Input("package", name, state_of("package", name))
            self._seen[snapshot.hash].update(self._packages.values())
            for name in (used & compiled) - _FAMILIAR:
                self._seen[snapshot.hash].add(Input("unknown", name, ""))

    def _spy(self, function: Callable[..., Any], kind: Kind, place: int) -> Callable[..., Any]:
        @wraps(function)
        def spy(*arguments: Any, **options: Any) -> Any:
            name = "every variable" if kind == "unknown" else [*arguments, *options.values()][place]
            self._note(kind, name)
            return function(*arguments, **options)

        return spy

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not arguments[2] & os.O_WRONLY:
            self._note("file", arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            self._note("listing", arguments[0] or os.curdir)
        elif event in _UNSEEN:
            self._note("unknown", event)
        elif event == "import" and arguments[1]:  # of a compiled module
            top = _top(arguments[0])
            if is_library(top) and top not in _FAMILIAR:
                self._note("unknown", top)

    def _note(self, kind: Kind, name: Any) -> None:
        if not isinstance(name, str | bytes | os.PathLike) or vars(self._noting):
            return  # a descriptor was noted when it was opened
        self._noting.is_busy = True
        try:
            name, readers = os.fsdecode(name), self._readers(kind)
            if readers and not importing.is_snapshot_file(name):
                found = Input(kind, name, "" if kind == "unknown" else state_of(kind, name))
                for inputs in map(self._seen.__getitem__, readers):
                    is_full = len(inputs) > MAX_INPUTS
                    inputs.add(Input("unknown", "too many inputs", "") if is_full else found)
        finally:
            del self._noting.is_busy

    def _readers(self, kind: Kind) -> list[str]:
        """List the snapshots on whose behalf this thread is reading."""
        frames = list(_stack())
        inner = list(takewhile(lambda frame: not importing.snapshot_of(_module(frame)), frames))
        names = [_module(frame) for frame in inner]
        is_importing = kind != "unknown" and names[:1] and "importlib._bootstrap" in names[0]
        if is_importing or any(map(_is_plumbing, inner)):
            return []
        snapshots = (importing.snapshot_of(_module(frame)) for frame in frames)
        if callers := [snapshot.hash for snapshot in snapshots if snapshot]:
            return callers
        # A method that a user's class inherits, or a thread that their code started.
        is_called = "policies.user.adapters" in names and importing.__name__ not in names
        if is_called or threading.current_thread() is not self._calling_thread:
            return [snapshot.hash for snapshot in importing.imported_snapshots()]
        return []


def _stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_globals is not globals():
            yield frame
        frame = frame.f_back


def _is_plumbing(frame: FrameType) -> bool:
    """A familiar package may also read what it likes while it is being imported."""
    name = _module(frame)
    is_familiar = _top(name) in _FAMILIAR or _top(name) in sys.stdlib_module_names | _OWN
    return f"{name}.".startswith(_PLUMBING) or (frame.f_code.co_name == "<module>" and is_familiar)


def is_library(top: str) -> bool:
    """Whether a top-level module is neither Python's, nor drop7's, nor from a snapshot."""
    is_own = top in _OWN or top.startswith("__") or importing.snapshot_of(top)
    return not is_own and top not in sys.stdlib_module_names


def _is_compiled(module: object) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__")
    return str(file).endswith(tuple(EXTENSION_SUFFIXES))


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _top(module: str) -> str:
    return module.partition(".")[0]


FORMAT = 1

_in_use: "WeakSet[Revision]" = WeakSet()


class Revision:
    """The revision that one job uses for the snapshot of this hash. It is chosen on first use."""

    def __init__(self, results_dir: str, snapshot: str) -> None:
        self._results_dir, self._snapshot = results_dir, snapshot
        self._recorded: set[Input] = set()

    @property
    def name(self) -> str:
        """The name that goes into fingerprints."""
        _in_use.add(self)
        return self._file.stem

    def record(self, seen: Seen) -> None:
        """Add the inputs that a worker has `seen`."""
        if new := seen.get(self._snapshot, set()) - self._recorded:
            if self._file.exists():
                with file_lock(self._file.with_name("lock")):  # other commands may share it
                    if (inputs := _read(self._file)) is not None:
                        _write(self._file, inputs | new)
            self._recorded |= new

    @cached_property
    def _file(self) -> Path:
        folder, prefix = Path(self._results_dir, "inputs").expanduser(), self._snapshot[:16]
        now = cache(state_of)
        with file_lock(folder / "lock"):
            for file in sorted(folder.absolute().glob(f"{prefix}-*.json")):
                inputs = _read(file)
                if inputs is not None and all(now(x.kind, x.name) == x.state for x in inputs):
                    return file
            _write(file := folder.absolute() / f"{prefix}-{secrets.token_hex(8)}.json", set())
        return file


def inputs_of(results_dir: Path, snapshot: str) -> Iterator[Input]:
    """Yield what the snapshot of this hash has read, in any of its revisions."""
    for file in (results_dir / "inputs").glob(f"{snapshot[:16]}-*.json"):
        yield from _read(file) or ()


def record_inputs(seen: Seen) -> None:
    """Record what a worker has `seen`. Call this before anything is done with its answer."""
    for revision in list(_in_use) if seen else ():
        revision.record(seen)


def _write(file: Path, inputs: set[Input]) -> None:
    listed = sorted(inputs)
    replace_file(file, [json.dumps({"format": FORMAT, "inputs": listed, "check": digest(listed)})])


def _read(file: Path) -> set[Input] | None:
    """None if the file is damaged, or of another format."""
    try:
        saved = json.loads(file.read_bytes())
        is_sound = (saved["format"], saved["check"]) == (FORMAT, digest(saved["inputs"]))
        return {Input(*each) for each in saved["inputs"]} if is_sound else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
