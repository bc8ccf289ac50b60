"""Reads a pack: one zip file of records, with all that repeating them needs.

    pack.json       lists the records, the hash of every file, and the packages that are needed
    runs/ID/...     each record, where a results_dir would have it
    files/...       what a user's code read from its working folder

A pack may come from anyone. So only the files that it lists are read, each is checked as it is
copied to `results_dir/packs`, and all else works on that copy.
"""

import json
import os
import platform
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from itertools import islice
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO, NamedTuple

from drop7.errors import SettingError, refuse_newer
from experiments.config.models import MANIFEST, WORKING_FOLDER
from experiments.storage.record import Warn, file_hash, slug
from experiments.utils.files import staging_folder, write_file
from experiments.utils.nested import digest

FORMAT = 1
PLACE = "packs"  # the folder of results_dir that holds the copies
MAX_BYTES, MAX_FILES = 1_000_000_000, 100_000  # unpacked
_MAX_MANIFEST_BYTES = 30_000_000
_RECORD = re.compile(r"[a-z_]+/[^/]+")
_LISTED = re.compile(rf"{_RECORD.pattern}/[^/]+|{WORKING_FOLDER}/.+")
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # Python expands the others without a limit
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)


@dataclass(frozen=True)
class Manifest:
    """What pack.json says.

    Attributes:
        records: Each as PLACE/ID. The runs of a sweep are not listed apart from it.
        files: The hash of each file, by its path.
        versions: Those of Python and of the packages that are needed, by name.
        imports: The package that provides each module that a user's code imports.
        lacking: Sentences on what the records need, and the pack does not hold.
    """

    records: list[str]
    files: dict[str, str]
    versions: dict[str, str]
    imports: dict[str, str]
    lacking: list[str]

    def text(self) -> str:
        """Return the text of pack.json."""
        return json.dumps({"format": FORMAT} | asdict(self), indent=1) + "\n"

    @classmethod
    def parse(cls, data: bytes, pack: Path) -> "Manifest":
        """Read the pack.json of a `pack`, or raise `SettingError`."""
        try:
            found = json.loads(data)
            refuse_newer(str(pack), f"its {MANIFEST}", found.pop("format"), FORMAT)
            own = cls(**found)
            texts = [*own.files.values(), *own.versions.values(), *own.imports.values()]
            if (
                all(isinstance(text, str) for text in texts + own.lacking)
                and all(_RECORD.fullmatch(name) and is_inside(name) for name in own.records)
                and all(_LISTED.fullmatch(name) and is_inside(name) for name in own.files)
                and own.records
            ):
                return own
        except SettingError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass
        raise _damaged(pack, f"its {MANIFEST} is not valid")

    def check_packages(self, modules: Iterable[str], pack: str, warn: Warn) -> None:
        """Refuse if one of the `modules` is missing here, and `warn` of versions that differ."""
        # Looking for a top-level module runs none of it.
        needed = {x: self.imports[x] for x in modules if x in self.imports and x.isidentifier()}
        if missing := sorted({name for module, name in needed.items() if not find_spec(module)}):
            listed = ", ".join(f"{x} {self.versions.get(x, '')}".strip() for x in missing)
            raise SettingError(pack, f"its code needs {listed}, which you have not installed")
        unused = set(self.imports.values()) - set(needed.values())
        for name, theirs in self.versions.items():
            if name not in unused and (ours := version_of(name)) and ours != theirs:
                warn(f"{pack} was made with {name} {theirs}, and you have {ours}")


class _Member(NamedTuple):
    size: int
    open: Callable[[], IO[bytes]]


def is_pack(path: Path) -> bool:
    """Whether a `path` is meant as a pack: a zip file, or a folder that one was unpacked into."""
    if os.path.isfile(path):  # noqa: PTH113 (these never raise)
        return path.suffix.lower() == ".zip"
    return os.path.lexists(path / MANIFEST)


def is_in_pack(path: Path) -> bool:
    """Whether a `path` is PACK/NAME, which names one record of a pack."""
    return len(path.parts) > 1 and is_pack(path.parent) and not os.path.lexists(path)


def unpack(pack: Path, results: Path) -> tuple[Path, Manifest]:
    """Check a `pack`, and copy it into `results`. Returns the copy's folder, and what it holds."""
    with _members(pack) as members:
        root = _root(members, pack)
        manifest = _manifest(members[root + MANIFEST], pack)
        if lost := [name for name in manifest.files if root + name not in members]:
            raise _damaged(pack, f"it lacks {lost[0]}")
        folder = results / PLACE / f"{slug(pack.resolve().stem)}-{digest(asdict(manifest))[:12]}"
        folder.parent.mkdir(parents=True, exist_ok=True)
        with staging_folder(results) as staged:
            write_file(staged / MANIFEST, [manifest.text()])
            for name, expected in manifest.files.items():
                with members[root + name].open() as file:
                    write_file(staged / name, iter(partial(file.read, 1 << 20), b""))
                if file_hash(staged / name) != expected:
                    raise _damaged(pack, f"{name} does not match its hash")
            # File by file, since another command may be using an earlier copy.
            for name in (MANIFEST, *manifest.files):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (staged / name).replace(folder / name)
    return folder, manifest


def check_size(sizes: Iterable[int], setting: str) -> None:
    """Refuse files of these `sizes` if they are too much for one pack."""
    sizes = list(islice(sizes, MAX_FILES + 1))
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
        limit = f"{MAX_BYTES:,} bytes in {MAX_FILES:,} files"
        raise SettingError(setting, f"is over a pack's limit of {limit}; make several smaller ones")


def is_inside(name: str) -> bool:
    """Whether a path stays within its folder on any system."""
    path = PureWindowsPath(name)  # which knows both kinds of slash
    return bool(path.parts) and not path.anchor and ".." not in path.parts and "\0" not in name


def version_of(package: str) -> str | None:
    """Return the installed version of a `package`, or of "python"."""
    with suppress(metadata.PackageNotFoundError, ValueError):
        return platform.python_version() if package == "python" else metadata.version(package)
    return None


@contextmanager
def _members(pack: Path) -> Iterator[dict[str, _Member]]:
    """List the files of an archive or a folder, by their paths. None is read yet."""
    try:
        if pack.is_dir():
            yield _in_folder(pack)
            return
        check_size([pack.stat().st_size], str(pack))
        with zipfile.ZipFile(pack) as archive:
            yield _in_archive(archive, pack)
    except SettingError:
        raise
    except _UNREADABLE as error:
        raise _damaged(pack, f"it is not a whole zip file ({error})") from None
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        raise _damaged(pack, "it has a file and a folder of one name") from None


def _in_archive(archive: zipfile.ZipFile, pack: Path) -> dict[str, _Member]:
    entries, members = archive.infolist(), {}
    check_size((entry.file_size for entry in entries), str(pack))  # no more than that is read
    for entry in entries:
        name = entry.filename.replace("\\", "/")  # as PowerShell writes them
        is_link = stat.S_ISLNK(entry.external_attr >> 16)
        if is_link or not (is_inside(name) or name == "./"):
            raise _leads_outside(pack, name)
        if entry.flag_bits & 1 or entry.compress_type not in _METHODS:
            problem = "has a password or an unusual compression; unzip it, and name its folder"
            raise SettingError(str(pack), problem)
        if not name.endswith("/"):
            members[str(PurePosixPath(name))] = _Member(
                entry.file_size, partial(archive.open, entry)
            )
    return members


def _in_folder(pack: Path) -> dict[str, _Member]:
    """Only what is listed counts, since a pack may have been unpacked among other files."""

    def member(name: str) -> _Member:
        if (file := pack / name).resolve() != pack.resolve() / name or not file.is_file():
            raise _leads_outside(pack, name)
        return _Member(file.stat().st_size, lambda: file.open("rb"))

    listed = _manifest(member(MANIFEST), pack).files
    members = {name: member(name) for name in (MANIFEST, *listed) if os.path.lexists(pack / name)}
    check_size((each.size for each in members.values()), str(pack))
    return members


def _manifest(member: _Member, pack: Path) -> Manifest:
    with member.open() as file:
        return Manifest.parse(file.read(_MAX_MANIFEST_BYTES), pack)


def _root(members: dict[str, _Member], pack: Path) -> str:
    """Return what comes before every path, since zipping a folder again encloses it."""
    roots = [x.removesuffix(MANIFEST) for x in members if f"/{x}".endswith(f"/{MANIFEST}")]
    top = min(roots, default="")
    if roots and all(each.startswith(top) for each in roots):
        return top
    if roots:
        raise SettingError(str(pack), "holds several packs; unzip it, and name each folder")
    inner = [name for name in members if name.endswith(".zip") and "/" not in name]
    advice = f"unzip it, and name {inner[0]}" if inner else "`drop7 pack` makes one"
    raise SettingError(str(pack), f"is not a pack, since it holds no {MANIFEST}; {advice}")


def _leads_outside(pack: Path, name: str) -> SettingError:
    return SettingError(str(pack), f"holds {name}, which is a link or leads outside the pack")


def _damaged(pack: Path, problem: str) -> SettingError:
    return SettingError(str(pack), f"is damaged or was changed: {problem}. Ask for another copy")
