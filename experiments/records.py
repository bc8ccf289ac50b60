"""Finds saved records of any kind, here, in a pack or in MLflow; compares and repeats them."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from drop7 import SettingError
from experiments import jobs
from experiments.config.catalogue import names
from experiments.config.load import Request
from experiments.config.models import MANIFEST, models_beside, pack_around
from experiments.config.trust import COPY
from experiments.kinds import KINDS, kind_named
from experiments.kinds.run.record import Run, Sweep
from experiments.playing.observer import Observer
from experiments.reports.view import View
from experiments.storage.pack import Manifest, is_in_pack, is_pack, unpack
from experiments.storage.packing import code_in, files_of, modules_of, place_of
from experiments.storage.record import (
    CONFIG,
    FINDINGS,
    Damaged,
    Record,
    Warn,
    file_hash,
    results_folder,
    slug,
)
from experiments.tracking.fetch import SCHEME, fetch
from experiments.tracking.store import locate_store
from experiments.utils.text import assignments, suggest

# A damaged record is still known by its folder's name, which holds its own.
_ID = re.compile(r"\d{8}-\d{6}-(.+)-[0-9a-f]{6}|(.+)-(?:[0-9a-f]{8}|[0-9a-f]{10})")

AnyPath = str | os.PathLike[str]
Named = AnyPath | Record  # a record, or what a command would call it


class Saved(NamedTuple):
    """The folder of a record that has not been opened yet, and may prove damaged."""

    cls: type[Record]
    folder: Path

    def open(self) -> Record:
        """Read its summary."""
        return self.cls.open(self.folder)


@cache
def _kinds() -> dict[type[Record], "jobs.Kind[Any]"]:
    return {cls: kind for kind in map(kind_named, KINDS) for cls in kind.records}


def saved_in(results: Path) -> Iterator[Saved]:
    """Yield all that is saved in the folder `results`, kind by kind in the order of their ids."""
    for cls in _kinds():
        yield from (Saved(cls, folder) for folder in cls.saved_in(results))


def _saved_at(folder: Path) -> Saved | None:
    return next((Saved(cls, folder) for cls in _kinds() if cls.is_at(folder)), None)


def _findings(results: Path) -> Iterator[Saved]:
    folders = sorted([*results.glob(f"{FINDINGS}/*/"), *results.glob(f"{FINDINGS}/*/*/")])
    return filter(None, map(_saved_at, folders))


def listed(what: Named | Iterable[Named], setting: str = "what") -> list[Named]:
    """Return one record or name, or several, as a list that is not empty."""
    if not (found := [what] if isinstance(what, str | os.PathLike | Record) else list(what)):
        raise SettingError(setting, "names no result")
    return found


def locate_all(name: Named, results_dir: AnyPath, uri: str | None = None) -> list[Saved]:
    """Return the records that a `name` stands for, or raise `SettingError`.

    That is all those of a pack; one of them, as PACK/NAME; that of a run in MLflow's store at
    `uri`, as runs:/ID; or the one that `locate` finds.
    """
    if isinstance(name, Record):
        return [Saved(type(name), name.folder)]
    word, results = os.fspath(name), results_folder(os.fspath(results_dir))
    path = Path(os.path.expanduser(word))  # noqa: PTH111 (this one never raises)
    if word.startswith(SCHEME):
        return [_fetched(word, results, uri)]
    is_code = COPY.fullmatch(path.name) and _saved_at(path.parent)  # which names its record
    if word and is_pack(path) and not is_code:
        return _unpacked(path, results)
    if is_in_pack(path):
        return [locate(path.name, _unpacked(path.parent, results)[0].folder.parents[1])]
    return [locate(word, results)]


def locate_one(word: Named, results_dir: AnyPath, uri: str | None = None) -> Saved:
    """As `locate_all`, where a single record is needed."""
    first, *others = found = locate_all(word, results_dir, uri)
    if others:
        named = _some(found, f"{word}/")
        raise SettingError(str(word), f"holds {len(found):,} results, and one is needed: {named}")
    return first


def locate(word: str, results_dir: str | Path, cls: type[Record] = Record) -> Saved:
    """Return the record of a class `cls` that a `word` names here, or raise `SettingError`.

    The first that fits is taken: a folder or a file in it, an id, a finding in
    `results_dir/findings`, a name, and the start of an id.
    """
    if not word:
        raise SettingError("RUN", "is empty, and so is not a run")
    results = results_folder(str(results_dir))
    path = Path(os.path.expanduser(word))  # noqa: PTH111 (this one never raises)
    folder = path.parent if os.path.isfile(path) else path  # noqa: PTH113
    if (found := _saved_at(folder)) and issubclass(found.cls, cls):
        return found._replace(folder=folder.resolve())
    own = [each for each in saved_in(results) if issubclass(each.cls, cls)]
    for each in (*own, *_findings(results)):
        if each.folder.name == word and issubclass(each.cls, cls):
            return each
    named = _named(word, own)
    fitting = named or [each for each in own if each.folder.name.startswith(word)]
    starts = {each.folder.name for each in fitting}
    # The id of a sweep is also the start of its runs' ids.
    wholes = [x for x in fitting if not starts.intersection(_starts(x.folder.name))]
    if len(wholes) == 1:
        return wholes[0]
    if wholes:
        fit = "name of {:,} results" if named else "start of {:,} results' ids"
        raise SettingError(word, f"is the {fit.format(len(wholes))}: {_some(wholes)}")
    if cls is not Record:
        kind, ids = cls.__name__.lower(), _some(own) or "none"
        raise SettingError(word, f"is no {kind} of {results}, which has {ids}")
    for file in (path, path.parent):
        if file.suffix.lower() == ".zip" and not os.path.exists(file):  # noqa: PTH110
            raise SettingError(word, f"is no pack, since there is no file {file.absolute()}")
    if inner := next(path.glob(f"*/{MANIFEST}"), None):
        raise SettingError(word, f"is a folder around a pack; did you mean {inner.parent}?")
    if os.path.exists(path):  # noqa: PTH110
        raise SettingError(word, f"is not a run: {folder} holds no summary.json")
    raise SettingError(word, f"is not a run's folder, nor a run in {results}{_hint(path, results)}")


def find(word: str, results_dir: str | Path) -> Record:
    """Open the record that a `word` names."""
    return locate_one(word, results_dir).open()


def with_config(request: Request, warn: Warn) -> Request:
    """If a `request` has a pack or runs:/ID as its file, give it that record's config.yaml."""
    if not (file := request.file):
        return request
    if not (is_pack(file) or is_in_pack(file) or str(file).startswith(SCHEME)):
        # Its job may work in another folder.
        return replace(request, file=file.absolute()) if pack_around(file.parent) else request
    given = {**request.settings, **assignments(request.overrides)}
    record = locate_one(file, given.get("results_dir", "results"), given.get("tracking.uri")).open()
    check_packages([record], warn)
    if CONFIG not in record.file_names():
        raise SettingError(str(file), f"has no {CONFIG} of its own, in {record.folder}")
    return replace(request, file=record.checked(CONFIG))


def with_run(words: Sequence[Named], setting: str, settings: Mapping[str, Any] = {}) -> list[str]:
    """Return a command's `words`, with one that names a saved run as the override of a `setting`.

    The other words and the `settings` say where it is looked for.
    """
    texts = [os.fspath(each.folder if isinstance(each, Record) else each) for each in words]
    given = {**settings, **assignments(texts)}
    results, runs = given.get("results_dir", "results"), 0
    for at, word in enumerate(texts):
        path = Path(os.path.expanduser(word))  # noqa: PTH111 (this one never raises)
        is_there = os.path.exists(path)  # noqa: PTH110
        if path.suffix in (".yaml", ".yml") or (re.match(r"~[^/]+$|.*=", word) and not is_there):
            continue
        if is_there or is_in_pack(path) or word.startswith(SCHEME):
            if not (_saved_at(path) or _saved_at(path.parent) or is_pack(path) or not is_there):
                if path.suffix.lower() in (".csv", ".parquet"):
                    raise SettingError(word, f"is a table; did you mean audit.table={word}?")
                continue
            saved = locate_one(word, results, given.get("tracking.uri"))
        else:
            saved = locate(word, results, Run)
        if saved.cls is Run:
            if (runs := runs + 1) > 1:
                raise SettingError(word, f"is a second run; sweep over {setting} for several")
            quote = '"' if "'" in str(saved.folder) else "'"
            texts[at] = f"{setting}={quote}{saved.folder}{quote}"
    return texts


def check_packages(records: Iterable[Record], warn: Warn) -> None:
    """Refuse `records` from a pack whose code needs a package that is missing here."""
    packs: dict[Path | None, list[Record]] = {}
    for record in records:
        packs.setdefault(pack_around(record.folder), []).append(record)
    for pack in filter(None, packs):
        manifest = Manifest.parse((pack / MANIFEST).read_bytes(), pack)
        code, name = code_in(packs[pack]), f"the pack {re.sub('-[0-9a-f]{12}$', '', pack.name)}"
        manifest.check_packages(modules_of(code), name, warn)
        for sentence in manifest.lacking if code else ():
            warn(f"{name} is not complete: {sentence}")


def with_parts(saved: Saved) -> list[Saved]:
    """Return a sweep's runs, and then the sweep if it has a folder. Any other is just itself."""
    runs = Sweep.open(saved.folder).run_folders if saved.cls is Sweep else []
    return [Saved(Run, folder) for folder in runs] + [saved] * saved.folder.exists()


def open_all(found: Iterable[Saved], warn: Warn, *, whole: bool = False) -> list[Record]:
    """Open the records that are sound, and `warn` of the others. Raises if none is sound.

    With `whole`, all their files are checked at once.
    """
    records, errors = [], []
    for each in dict.fromkeys(found):
        try:
            records.append(each.open().check() if whole else each.open())
        except Damaged as error:
            errors.append(error)
    fatal = errors.pop() if errors and not records else None
    for error_ in errors:
        warn(f"a damaged result is left out. {error_}")
    if fatal:
        raise fatal
    return records


def of_one_kind(word: str, found: Sequence[Saved], warn: Warn) -> list[Saved]:
    """Keep those records of the pack `word` that are of its first kind, and `warn` of the rest."""
    kinds = [_kinds()[each.cls] for each in found]
    for each, kind in zip(found, kinds, strict=True):
        if kind is not kinds[0]:
            warn(f"{word}/{each.folder.name} is of another kind, and is left out")
    return [each for each, kind in zip(found, kinds, strict=True) if kind is kinds[0]]


def compare(records: Sequence[Record], warn: Warn, *, raw: bool = False) -> View:
    """Set `records` side by side, as their kind does, or refuse records of several kinds."""
    kind = _kinds()[type(records[0])]
    for other in records:
        if _kinds()[type(other)] is not kind:
            problem = f"is of another kind than {records[0].folder.name}, so the two do not compare"
            raise SettingError(other.folder.name, problem)
    return kind.compare(records, raw, warn)


def prepare(record: Record, overrides: Sequence[str], observer: Observer) -> jobs.Ready:
    """Refuse a `record` that cannot be repeated, or return a call that repeats it and compares."""
    return jobs.prepare(_kinds()[type(record)], record, overrides, observer)


def _unpacked(pack: Path, results: Path) -> list[Saved]:
    """Copy a `pack` into `results`, and return its whole records."""
    folder, manifest = unpack(pack, results)
    for name in manifest.files:
        if name.endswith(".yaml") and (found := _saved_at((folder / name).parent)):
            models_beside(found.open().read_config(Path(name).name), found.folder)  # may refuse
    wholes = []
    for name in manifest.records:
        if not (found := _saved_at(folder / name)) or found.folder.parent.name != found.cls.PLACE:
            raise SettingError(str(pack), f"lists {name}, which is no result that this drop7 knows")
        wholes.append(found)
    return wholes


def _fetched(word: str, results: Path, uri: str | None) -> Saved:
    """Return the record of an MLflow run. One from elsewhere becomes a pack, under its rules."""
    with tempfile.TemporaryDirectory(prefix="drop7-") as scratch:
        into = Path(scratch, word.removeprefix(SCHEME)[:8])
        if not (found := _saved_at(fetch(word, locate_store(results, uri), into))):
            raise SettingError(word, "has no saved result among its artifacts")
        if not found.folder.is_relative_to(into):
            return found
        try:
            files = files_of(each.open() for each in saved_in(into))
        except Damaged as error:
            problem = f"{Path(error.setting).name} is missing from its artifacts, or is damaged"
            raise SettingError(
                word, f"{problem}; ask for a pack, which `drop7 pack` makes"
            ) from None
        hashes = {name: file_hash(file) for name, file in files.items()}
        (into / MANIFEST).write_text(Manifest([place_of(found.open())], hashes, {}, {}, []).text())
        return _unpacked(into, results)[0]


def _some(saved: Sequence[Saved], prefix: str = "") -> str:
    return ", ".join(prefix + each.folder.name for each in saved[:4]) + ", ..." * bool(saved[4:])


def _starts(name: str) -> Iterator[str]:
    return (name[:at] for at, letter in enumerate(name) if letter == "-")


def _name(folder: Path) -> str:
    found = _ID.fullmatch(folder.name)
    return found[1] or found[2] if found else folder.name


def _named(word: str, saved: list[Saved]) -> list[Saved]:
    """Find the records of a name.

    A reproduction answers to it only in its original's absence. Of sweeps that differ only in
    `seeds.games` or `eliminate`, the one with the most games does.
    """
    short, found = slug(word), {}
    for each in (each for each in saved if _name(each.folder) == short):
        try:
            summary = each.open().summary
        except Damaged:
            summary = {"name": word}
        if word in (short, summary["name"]):
            found[each] = summary
    found = {each: x for each, x in found.items() if not x.get("reproduction_of")} or found
    sweeps = sorted(
        (x["games"] or 0, not x["eliminate"], each.folder, x["family"])
        for each, x in found.items()
        if "family" in x
    )
    fullest = {family: folder for *_, folder, family in sweeps}.values()
    return [each for each, x in found.items() if "family" not in x or each.folder in fullest]


def _hint(path: Path, results: Path) -> str:
    clone = "the findings in results/findings come only with a clone of the project"
    if path.name in names("experiment"):
        return f"; `drop7 run experiment={path.name}` plays it, and {clone}"
    folders = [each.folder for each in (*saved_in(results), *_findings(results))]
    known = {name for each in folders for name in (each.name, _name(each))}
    if hint := suggest(path.name, sorted(known), otherwise=""):
        return f"; {hint}"
    return "" if (results / FINDINGS).is_dir() else f"; {clone}"
