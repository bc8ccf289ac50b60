"""The life of every job, whatever its kind: it is done, saved, shown, logged and repeated."""

import math
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from experiments.config.load import Job, Request
from experiments.playing.observer import Observer
from experiments.playing.workspace import Workspace
from experiments.reports.view import Table, Text, View
from experiments.storage.record import CONFIG, REPORT, Record, Warn
from experiments.tracking import tracker_for
from experiments.utils.text import count

C = TypeVar("C")

MOST_DIFFERENCES_SHOWN = 128


@dataclass(frozen=True, kw_only=True)
class Reproduction(View):
    """What a fresh go at a result gave, beside what was expected. Its table has every figure.

    Attributes:
        matches: Whether nothing differs.
        fresh: The record of the fresh go, if one is kept.
    """

    matches: bool
    fresh: Record | None = None


Ready = Callable[[], Reproduction]  # does a reproduction that nothing can refuse any more


def stacked(records: Sequence[Record], raw: bool, warn: Warn) -> View:
    """Set records side by side as the rows of one table. A single one gives its own view."""
    first, *others = views = [record.check().view() for record in records]
    if not others:
        return first
    cells = [row for view in views for row in view.tables[0].rows]
    return View(
        name=f"{count(len(views), 'result')} compared",
        rows=[row for view in views for row in view.rows],
        tables=[first.tables[0]._replace(rows=cells)],
    )


@dataclass(frozen=True, kw_only=True)
class Kind(Generic[C]):
    """One kind of job, whose settings are of the class `C`.

    Attributes:
        records: The classes of what it saves.
        load: Checks what was asked, and returns the job.
        work: Does all that could refuse a job, and returns an iterator that does the rest. That
            yields each record as it is saved or updated, and a result's parts before the whole.
        reproduce: Loads what a record's work needs, given overrides that say where, and returns a
            call that repeats it. The default does the work of its config.yaml again in an empty
            results_dir, and compares the `figures`.
        compare: Sets several records side by side; on raw scores, if it is told to. It warns of
            those that it leaves out as damaged. The default stacks their first tables.
    """

    records: Sequence[type[Record]]
    load: Callable[[Request], Job[C]]
    work: Callable[[Job[C], Workspace], Iterator[Record]]
    reproduce: Callable[[Any, Sequence[str], Observer], Ready] | None = None
    compare: Callable[[Sequence[Any], bool, Warn], View] = stacked


def execute(
    kind: Kind[C],
    job: Job[C],
    observer: Observer,
    each: Callable[[Record], None] = lambda record: None,
) -> list[Record]:
    """Do a `job`, and return its whole results, without their parts.

    Every record gets its page, and goes to the `observer`, to MLflow and to `each`.
    """
    whole: list[Record] = []
    tracker = tracker_for(job.site, observer.warn)  # while relative paths mean what was typed
    with ExitStack() as stack:
        stack.enter_context(observer)
        workspace = stack.enter_context(Workspace(job.site, observer))
        try:
            records = kind.work(job, workspace)
            stack.enter_context(tracker)
            for record in records:
                _write_page(record, observer)
                view = record.view()
                observer.saved(record, view)
                tracker.log(view)
                each(record)
                if view.status != "running" and not view.parent:
                    whole.append(record)
            link = tracker.finish()
        except KeyboardInterrupt as interrupt:
            command = "the same command" + ("" if job.site.reuse else " without reuse=false")
            interrupt.add_note(f"What was finished is stored; {command} carries on from it.")
            raise
    if link:
        observer.logged(link)
    return whole


def _write_page(record: Record, observer: Observer) -> None:
    page, summary = record.folder / REPORT, record.folder / record.SUMMARY
    try:
        both = page.exists() and summary.exists()
        if not both or page.stat().st_mtime_ns <= summary.stat().st_mtime_ns:
            record.write_page()
    except Exception as error:  # whatever it is, a result matters more than its picture
        observer.warn(f"{record.folder.name} is saved without its {REPORT}: {error!r}")


def prepare(kind: Kind[Any], record: Record, overrides: Sequence[str], observer: Observer) -> Ready:
    """Return a call that does a `record`'s work again, with nothing stored, and compares."""
    if kind.reproduce:
        return kind.reproduce(record, overrides, observer)
    job = kind.load(Request(file=record.check().folder / CONFIG, overrides=overrides))
    return partial(repeated, kind, job, record, observer)


def repeated(kind: Kind[C], job: Job[C], record: Record, observer: Observer) -> Reproduction:
    """Do a `job` in an empty results_dir, and compare its last record with the saved `record`."""
    with tempfile.TemporaryDirectory(prefix="drop7-") as scratch, observer:
        site = replace(job.site, results_dir=Path(scratch))
        with Workspace(site, observer) as workspace:
            *_, fresh = kind.work(replace(job, site=site), workspace)
        return compared(record.folder.name, record.figures(), fresh.figures())


def compared(name: str, expected: Mapping[str, Any], measured: Mapping[str, Any]) -> Reproduction:
    """Compare figures by name. One that only a later version measures is no fault."""
    rows = [
        {"figure": key, "expected": value, "measured": found, "same": is_same(value, found)}
        for key, value in expected.items()
        for found in [measured.get(key)]
    ]
    wrong, checked = [row for row in rows if not row["same"]], count(len(rows), "figure")
    cells = [[str(row[key]) for key in ("figure", "expected", "measured")] for row in wrong]
    table = Table(["figure", "saved", "measured"], cells[:MOST_DIFFERENCES_SHOWN])
    failure = Text(f"{name} NOT REPRODUCED: {len(wrong):,} of {checked} differ", "fail")
    success = Text(f"{name} reproduced: all {checked} match", "pass")
    return Reproduction(
        name=f"Reproduction of {name}",
        rows=rows,
        tables=[table] if wrong else [],
        conclusion=[failure if wrong else success],
        matches=not wrong,
    )


def is_same(expected: Any, measured: Any) -> bool:
    """Whether two figures agree. Bounds may differ in their last bits between versions of SciPy."""
    if isinstance(expected, float) and isinstance(measured, int | float):
        return math.isclose(expected, measured, rel_tol=1e-11, abs_tol=1e-7)
    return bool(expected == measured)
