"""Finds saved records of any kind by what users call them; compares and repeats them."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from drop7 import SettingError
from experiments import jobs
from experiments.config.catalogue import names
from experiments.kinds import KINDS, kind_named
from experiments.playing.observer import Observer
from experiments.reports.view import View
from experiments.storage.record import FINDINGS, Damaged, Record, Warn, results_folder, slug
from experiments.utils.text import suggest

# A damaged record is still known by its folder's name, which holds its own.
_ID = re.compile(r"\d{8}-\d{6}-(.+)-[0-9a-f]{6}|(.+)-(?:[0-9a-f]{8}|[0-9a-f]{10})")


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


def locate(word: str, results_dir: str | Path, cls: type[Record] = Record) -> Saved:
    """Return the record of a class `cls` that a `word` names, or raise `SettingError`.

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
        listed = [each.folder.name for each in wholes]
        shown = ", ".join(listed[:4]) + (", ..." if listed[4:] else "")
        raise SettingError(word, f"is the {fit.format(len(wholes))}: {shown}")
    if cls is not Record:
        ids = ", ".join(each.folder.name for each in own[:4]) + ", ..." * bool(own[4:])
        raise SettingError(
            word, f"is no {cls.__name__.lower()} of {results}, which has {ids or 'none'}"
        )
    if os.path.exists(path):  # noqa: PTH110
        raise SettingError(word, f"is not a run: {folder} holds no summary.json")
    raise SettingError(word, f"is not a run's folder, nor a run in {results}{_hint(path, results)}")


def find(word: str, results_dir: str | Path) -> Record:
    """Open the record that a `word` names."""
    return locate(word, results_dir).open()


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


def compare(records: Sequence[Record], warn: Warn, *, raw: bool = False) -> View:
    """Set `records` of one kind side by side. A single audit or tuning gives its own view."""
    kind = _kinds()[type(records[0])]
    for other in records:
        if _kinds()[type(other)] is not kind:
            problem = f"is of another kind than {records[0].folder.name}, so the two do not compare"
            raise SettingError(other.folder.name, problem)
    if kind.compare:
        return kind.compare(records, raw, warn)
    if len(records) > 1:
        raise SettingError(records[1].folder.name, "is of a kind that is shown one at a time")
    return records[0].check().view()


def prepare(record: Record, overrides: Sequence[str], observer: Observer) -> jobs.Ready:
    """Refuse a `record` that cannot be repeated, or return a call that repeats it and compares."""
    return jobs.prepare(_kinds()[type(record)], record, overrides, observer)


def _starts(name: str) -> Iterator[str]:
    return (name[:at] for at, letter in enumerate(name) if letter == "-")


def _name(folder: Path) -> str:
    found = _ID.fullmatch(folder.name)
    return found[1] or found[2] if found else folder.name


def _named(word: str, saved: list[Saved]) -> list[Saved]:
    """A reproduction has its original's name, and answers to it only in the original's absence."""
    short = slug(word)
    originals: list[Saved] = []
    reproductions: list[Saved] = []
    for each in (each for each in saved if _name(each.folder) == short):
        try:
            summary = each.open().summary
        except Damaged:
            originals.append(each)
        else:
            if word in (short, summary["name"]):
                (reproductions if summary.get("reproduction_of") else originals).append(each)
    return originals or reproductions


def _hint(path: Path, results: Path) -> str:
    clone = "the findings in results/findings come only with a clone of the project"
    if path.name in names("experiment"):
        return f"; `drop7 run experiment={path.name}` plays it, and {clone}"
    folders = [each.folder for each in (*saved_in(results), *_findings(results))]
    known = {name for each in folders for name in (each.name, _name(each))}
    if hint := suggest(path.name, sorted(known), otherwise=""):
        return f"; {hint}"
    return "" if (results / FINDINGS).is_dir() else f"; {clone}"
