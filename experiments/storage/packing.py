"""Writes a pack, and says what it holds.

Only a record's own files go in, with those that its code opened in the working folder. Whatever
else that code needs is named, and stays here.
"""

import os
import re
import sys
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path

from drop7.errors import SettingError
from experiments.config.models import (
    MANIFEST,
    WORKING_FOLDER,
    models_beside,
    pack_around,
    working_files,
)
from experiments.config.trust import COPY, remember_files
from experiments.reports.view import Code, Row, Table, Text, View
from experiments.storage.pack import PLACE, Manifest, check_size, is_inside, version_of
from experiments.storage.record import Record, file_hash, shell_word
from experiments.storage.watching import Input, inputs_of, is_library, state_of
from experiments.utils.nested import flatten
from experiments.utils.text import count, number
from policies.user.settings import IN_MEMORY
from policies.user.snapshot import Snapshot, take_snapshot

_ALWAYS_NEEDED = ("python", "drop7", "numpy", "numba", "scipy")
_SECRET = re.compile("TOKEN|SECRET|PASSW|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY", re.IGNORECASE)
_SHORTEST_SECRET = 8  # a shorter value could be anywhere by chance
_COPIES = {".py": "code", ".zip": "code", ".npz": "model", ".parquet": "table", ".json": "round"}


@dataclass(frozen=True, kw_only=True, repr=False)
class Packed(View):
    """What a pack holds. Its table has a row for each file.

    Attributes:
        file: The pack.
        manifest: Its `records`, the `versions` of the packages, and what it is `lacking`.
    """

    file: Path
    manifest: Manifest

    def as_json(self) -> Row:
        """Return what `drop7 pack --json` prints."""
        return {"file": str(self.file)} | vars(self.manifest) | {"files": list(self.rows)}


def write_pack(wholes: Sequence[Record], saved: Sequence[Record], file: Path) -> Packed:
    """Write the `saved` records to a `file`. They are the `wholes`, and the parts of those."""
    _check_target(file)
    files = files_of(saved)
    code = code_in(saved)
    read, lacking = _inputs(code, saved)
    files |= {f"{WORKING_FOLDER}/{name}": path for name, path in read.items()}
    check_size((path.stat().st_size for path in files.values()), str(file))
    lacking += (sentence for record in saved for sentence in _beyond_reach(record))

    modules = sorted(filter(find_spec, modules_of(code)))  # any other import is an optional one
    providers = packages_distributions() if modules else {}
    imports = {module: providers.get(module, [module])[0] for module in modules}
    versions = {name: version_of(name) for name in (*_ALWAYS_NEEDED, *imports.values())}
    lacking += (
        f"the code imports {name}, which is neither an installed package nor in its own folder"
        for name, version in versions.items()
        if not version
    )
    manifest = Manifest(
        records=list(map(place_of, wholes)),
        files={name: file_hash(path) for name, path in files.items()},
        versions={name: version for name, version in versions.items() if version},
        imports={module: name for module, name in imports.items() if name not in _ALWAYS_NEEDED},
        lacking=list(dict.fromkeys(lacking)),
    )
    _write(file, manifest, files)
    remember_files(read)
    return _described(file, manifest, files, wholes, code)


def place_of(record: Record) -> str:
    """Return the folder that a `record` has in a pack."""
    return f"{record.PLACE}/{record.folder.name}"


def files_of(records: Iterable[Record]) -> dict[str, Path]:
    """Return the files of `records`, by their paths in a pack. A damaged record is refused."""
    files: dict[str, Path] = {}
    for record in records:
        for name in record.check().file_names():
            path, source = f"{place_of(record)}/{name}", record.folder / name
            if files.setdefault(path, source) != source or not is_inside(path):
                raise SettingError(str(record.folder), "needs another name, to go into this pack")
    return files


def code_in(records: Iterable[Record]) -> dict[str, Snapshot]:
    """Return the users' code that `records` have copies of, by the names of those copies."""
    files = {name: each.folder / name for each in records for name in each.file_names()}
    copies = (name for name in files if _kind_of(name) == "code")
    return {name: take_snapshot(str(files[name]), []) for name in copies}


def modules_of(code: Mapping[str, Snapshot]) -> set[str]:
    """List what some `code` imports from beyond itself, Python and drop7."""
    return {name for each in code.values() for name in each.libraries if is_library(name)}


def _check_target(file: Path) -> None:
    if file.suffix.lower() != ".zip":
        raise SettingError(str(file), "must end in .zip")
    if file.exists() and not (zipfile.is_zipfile(file) and zipfile.Path(file, MANIFEST).exists()):
        raise SettingError(str(file), "is there already, and is not a pack; choose another name")


def _kind_of(name: str) -> str | None:
    """Say what a file of a record is a copy of, if it is one."""
    return _COPIES[Path(name).suffix] if COPY.fullmatch(name) else None


def _inputs(
    code: Mapping[str, Snapshot], records: Sequence[Record]
) -> tuple[dict[str, Path], list[str]]:
    """Return the files that `code` read from the working folder, and sentences on all else."""
    files: dict[str, Path] = {}
    seen: set[Input] = set()
    brought: list[Path] = []  # the working folders of packs, where their code is run
    for record in records if code else ():
        files |= working_files(pack_around(record.folder))  # if it came in a pack itself
    for results in filter(None, {record.results_dir for record in records}):
        seen.update(each for one in code.values() for each in inputs_of(results, one.hash))
        brought += (results / PLACE).glob(f"*/{WORKING_FOLDER}")
    lacking = []
    for kind, name, state in sorted(seen):
        is_same = kind in ("file", "variable") and state == state_of(kind, name)
        path = Path(name)
        copies = (path, *(folder / path for folder in brought))
        if kind == "variable" and (name in os.environ or not is_same):
            lacking.append(f"the code reads the environment variable {name}")
        elif kind != "file" or _is_installed(path) or (is_same and not path.is_file()):
            continue
        elif not _is_in_working_folder(path):
            lacking.append(
                f"the code reads {path.name}, which is left out as hidden, or as not named by a "
                "path within the working folder"
            )
        elif same := [x for x in copies if x.is_file() and state_of(kind, str(x)) == state]:
            files[path.as_posix()] = same[0]
        else:
            lacking.append(f"{name} is not as the code once read it, so a result may differ")
    return files, lacking


def _is_installed(path: Path) -> bool:
    return any(path.is_relative_to(prefix) for prefix in (sys.prefix, sys.base_prefix))


def _is_in_working_folder(path: Path) -> bool:
    """Credentials mostly lie in hidden files, or elsewhere, where a link could lead too."""
    is_plain = is_inside(str(path)) and not any(part.startswith(".") for part in path.parts)
    return is_plain and path.resolve() == Path.cwd().resolve() / path


def _beyond_reach(record: Record) -> Iterator[str]:
    """Refuse a config that a pack may not hold, and name what it runs that was never saved."""
    for name in (name for name in record.file_names() if name.endswith(".yaml")):
        config = record.read_config(name)
        models_beside(config, record.folder, confined=True)
        for key, value in flatten(config).items():
            if key.endswith(".target") and str(value).startswith(IN_MEMORY):
                yield f"{value.partition(':')[2]} was an object in Python, and has no copy"
            elif key.endswith(".policy") and value == "d7p":
                yield "a policy is an outside program, which must be installed too"


def _write(file: Path, manifest: Manifest, files: Mapping[str, Path]) -> None:
    """Write the archive whole or not at all. It has no dates, so the same records give the same."""
    secrets = {
        name: os.fsencode(value)
        for name, value in os.environ.items()
        if _SECRET.search(name) and len(value) >= _SHORTEST_SECRET
    }
    draft = file.with_name(f".{file.name}.{os.getpid()}.draft")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(draft, "w") as archive:
            for name in (MANIFEST, *files):
                data = files[name].read_bytes() if name in files else manifest.text().encode()
                for variable in (each for each, value in secrets.items() if value in data):
                    problem = f"holds the value of {variable}, which looks like a secret"
                    advice = "to send it all the same, unset that variable"
                    raise SettingError(str(files.get(name, name)), f"{problem}; {advice}")
                entry = zipfile.ZipInfo(name)
                entry.external_attr = 0o100644 << 16  # a plain file that anyone may read
                archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
        draft.replace(file)
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        raise SettingError(str(file), f"cannot be written: {error.strerror}") from None
    finally:
        if draft.exists():
            draft.unlink()


def _described(
    file: Path,
    manifest: Manifest,
    files: Mapping[str, Path],
    wholes: Sequence[Record],
    code: Mapping[str, Snapshot],
) -> Packed:
    rows: list[Row] = []
    own = {}  # each once, however many records have it
    for name, path in files.items():
        is_read = name.startswith(f"{WORKING_FOLDER}/")
        kind = "read by the code" if is_read else _kind_of(path.name)
        rows.append({"path": name, "bytes": path.stat().st_size, "holds": kind or "result"})
        if kind:
            inner = f": {', '.join(code[path.name].files)}" if kind == "code" else ""
            own[str(path) if is_read else path.name] = [kind + inner, number(rows[-1]["bytes"])]
    places = Counter(name.partition("/")[0] for name in {x.rpartition("/")[0] for x in files})
    tally = ", ".join(count(places[x], x[:-1]) for x in sorted(places) if x != WORKING_FOLDER)
    tables = [
        Table(["record", "name"], [[place_of(x), x.summary["name"]] for x in wholes], 2),
        Table(["your file", "holds", "bytes"], [[k, *x] for k, x in own.items()], 2),
    ]
    versions = ", ".join(f"{name} {version}" for name, version in manifest.versions.items())
    command = f"drop7 reproduce {shell_word(file.name)}" + " --trust" * bool(code)
    return Packed(
        name=file.name,
        about=[f"{tally}, in {count(len(files), 'file')} and {file.stat().st_size:,} bytes."],
        rows=rows,
        tables=[table for table in tables if table.rows],
        conclusion=[
            Text(f"Made with {versions}."),
            *(Text(f"It is not complete: {each}.", "caveat") for each in manifest.lacking),
            Code("To check it, on any machine:", command),
        ],
        file=file,
        manifest=manifest,
    )
