"""Reads a user's file and its local imports once. Those bytes are then hashed, run and saved."""

import ast
import hashlib
import io
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from importlib.machinery import PathFinder
from pathlib import Path, PurePosixPath, PureWindowsPath

from drop7.errors import SettingError

MAX_BYTES = 200_000_000
# A file of one of these names beside the user's is never imported in place of the real thing.
_NEVER_LOCAL = {*sys.stdlib_module_names, "drop7", "policies", "experiments", "conf"}
_LOADS_UNSEEN = {"importlib", "runpy", "experiments", "conf"}
_INSTALLED = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class Snapshot:
    """A copy in memory of a user's files.

    Attributes:
        module: The module name of the file that the user named.
        files: Each file's content, by its path from that file's folder.
    """

    module: str
    files: dict[str, bytes]

    @cached_property
    def hash(self) -> str:
        """A hash of every byte."""
        return _digest(self.module, self.files)

    @cached_property
    def outline(self) -> str:
        """A hash that comments and layout do not change."""
        trees = {name: ast.dump(_parse(name, text)).encode() for name, text in self._sources()}
        return _digest(self.module, self.files | trees)

    @cached_property
    def local_names(self) -> set[str]:
        """The top-level names that are imported from the snapshot itself."""
        tops = {name.partition("/")[0].removesuffix(".py") for name, _ in self._sources()}
        return tops - _NEVER_LOCAL

    @cached_property
    def libraries(self) -> set[str]:
        """The top-level names that it imports from anywhere but its own folder."""
        imports = (each for name, text in self._sources() for each in _imports(name, text))
        return {names[0] for names, relative in imports if not relative} - self.local_names

    @cached_property
    def is_complete(self) -> bool:
        """Whether all the other code that it imports is installed, and so not being edited."""
        others = self.libraries - _NEVER_LOCAL
        return not self.libraries & _LOADS_UNSEEN and all(map(_is_installed, others))

    @property
    def saved_name(self) -> str:
        """The name of its copy in a run folder."""
        return f"{self.module}-{self.hash[:12]}{'.py' if len(self.files) == 1 else '.zip'}"

    def to_bytes(self) -> bytes:
        """Return the content of that copy: the only file, or a zip archive of several."""
        if len(self.files) == 1:
            return self.files[f"{self.module}.py"]
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, content in sorted(self.files.items()):
                archive.writestr(zipfile.ZipInfo(name), content)  # undated, so always the same
        return packed.getvalue()

    def _sources(self) -> Iterator[tuple[str, bytes]]:
        return ((name, text) for name, text in self.files.items() if name.endswith(".py"))


def take_snapshot(file: str, data: Iterable[str]) -> Snapshot:
    """Read a .py `file` with its local imports and the `data` files, or a .zip that a run saved."""
    path = Path(os.path.expanduser(file))  # noqa: PTH111 (this one never raises)
    # A saved copy's name ends in a hash. Drop it, so that the copy has the original's fingerprint.
    stem = re.sub(r"-[0-9a-f]{12}$", "", path.stem)
    module = re.sub(r"\W", "_", stem)[:64]
    if path.suffix == ".zip":
        return Snapshot(module, _unpack(path, f"{module}.py"))
    files = {f"{module}.py": _read(path, "target")}
    folder, waiting = path.resolve().parent, [(path.name, files[f"{module}.py"])]
    while waiting:
        for name in _local_files(folder, *waiting.pop()):
            if name not in files:
                files[name] = _read(folder / name, "target")
                waiting.append((name, files[name]))
    for name in data:
        if not _is_inside(name):
            raise SettingError("data", f"{name} must be a path within the folder of {path.name}")
        files[PurePosixPath(name).as_posix()] = _read(folder / name, "data")
    _check_size(sum(map(len, files.values())), path)
    return Snapshot(module, files)


def _read(path: Path, setting: str) -> bytes:
    try:
        with path.open("rb") as file:
            _check_size(os.fstat(file.fileno()).st_size, path)
            content = file.read()
    except OSError as error:
        beside = os.listdir(path.parent) if os.path.isdir(path.parent) else []  # noqa: PTH112, PTH208
        near = get_close_matches(path.name, set(beside) - {path.name}, n=1, cutoff=0.8)
        hint = f"; did you mean {near[0]}?" if near else ""
        raise SettingError(setting, f"cannot read {path}: {error.strerror}{hint}") from None
    return content.replace(b"\r\n", b"\n") if path.suffix == ".py" else content


def _unpack(path: Path, main: str) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(_read(path, "target"))) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            _check_size(sum(entry.file_size for entry in entries), path)
            files = {entry.filename: archive.read(entry) for entry in entries}
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise SettingError("target", f"cannot read {path}: {error}") from None
    if main not in files or not all(map(_is_inside, files)):
        raise SettingError("target", f"{path} must hold {main}, and no path that leads outside")
    return files


def _check_size(size: int, path: Path) -> None:
    if size > MAX_BYTES:
        raise SettingError("target", f"{path} brings its files over {MAX_BYTES:,} bytes")


def _is_inside(name: str) -> bool:
    path = PureWindowsPath(name)  # which knows both kinds of slash
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def _is_installed(library: str) -> bool:
    spec = PathFinder.find_spec(library)
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return any(place and _INSTALLED & set(Path(place).parts) for place in places)


def _local_files(folder: Path, name: str, text: bytes) -> Iterator[str]:
    for names, relative in _imports(name, text):
        if relative or names[0] not in _NEVER_LOCAL:
            for count in range(1, len(names) + 1):
                stem = "/".join(names[:count])
                files = (f"{stem}/__init__.py", f"{stem}.py")
                yield from (file for file in files if os.path.isfile(folder / file))  # noqa: PTH113


def _imports(name: str, text: bytes) -> Iterator[tuple[list[str], bool]]:
    """Yield each import's dotted names from the top folder, and whether it was relative."""
    package = name.split("/")[:-1]
    for node in ast.walk(_parse(name, text)):
        if isinstance(node, ast.Import):
            yield from ((alias.name.split("."), False) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            if node.level > len(package) + 1:
                problem = "a relative import cannot leave the folder of the target"
                raise SettingError("target", f"{name}, line {node.lineno}: {problem}")
            start = package[: len(package) + 1 - node.level] if node.level else []
            origin = start + (node.module.split(".") if node.module else [])
            yield from (([*origin, alias.name], node.level > 0) for alias in node.names)


def _parse(name: str, text: bytes) -> ast.Module:
    try:
        return ast.parse(text, name)
    except (SyntaxError, ValueError, RecursionError) as error:
        line = f", line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
        cause = "it is not UTF-8 text" if b"\0" in text else getattr(error, "msg", error)
        raise SettingError("target", f"{name}{line}: {type(error).__name__}: {cause}") from None


def _digest(module: str, files: dict[str, bytes]) -> str:
    hashes = sorted((name, hashlib.sha256(content).hexdigest()) for name, content in files.items())
    return hashlib.sha256(ascii([module, hashes]).encode()).hexdigest()
