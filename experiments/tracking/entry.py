"""Turns a view into plain data: one MLflow run as it should look, within MLflow's limits."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from numbers import Real
from pathlib import Path
from typing import Any

from experiments.reports.view import Code, Status, Table, Tracked, View
from experiments.utils.nested import digest, flatten
from experiments.utils.text import printable

KEY_TAG = "drop7.key"  # marks what drop7 made, and finds it again
OWNER_TAG = "drop7.owner"  # hashes of the results_dir's id and of its path
RECORD_TAG = "drop7.record"  # the folder in that results_dir, as PLACE/ID
NOTE_TAG = "mlflow.note.content"  # a run's description, in Markdown
ERROR_TAG = "drop7.error"  # on the row of a variant that could not be finished

# In characters. SQLite takes any length, but other databases refuse.
NAME_LIMIT, PARAM_LIMIT, TAG_LIMIT = 250, 6000, 8000
_DESCRIPTION_LIMIT = 6000  # leaves room for links and notes
_LINE_WIDTH = 90  # MLflow wraps no line of a description

Texts = dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One MLflow run. What is not listed here means what it does in `View` and `Tracked`.

    Attributes:
        key: The value of its `KEY_TAG`.
        columns: Those of its saved table, as pairs such as ("metrics", "answer/lower").
        files: The contents of its artifacts that are not in its `folder`, by name.
        started: In milliseconds since the epoch, like `ended`.
        parent: The run to nest it under, with only as much as opens that run.
        failing: The keys of its variants that could not be finished.
    """

    key: str
    name: str
    experiment: str
    status: Status
    kind: str = ""
    params: Texts = field(default_factory=dict)
    varied: list[str] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)
    tags: Texts = field(default_factory=dict)
    columns: list[tuple[str, str]] = field(default_factory=list)
    curves: list[dict[str, float]] = field(default_factory=list)
    folder: Path | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    started: int | None = None
    ended: int | None = None
    parent: "Entry | None" = None
    failing: list[str] = field(default_factory=list)


def entries_of(view: View, experiment: str, parent: View | None = None) -> Iterator[Entry]:
    """Yield the runs of a `view` in an `experiment`: its children, its failures, and itself."""
    if not (tracked := view.tracked):
        return
    whole, above = _opening(view, tracked, experiment), parent or view.parent
    marks: Texts = {}  # a failure stands out in the table's first column, if that holds words
    for child in view.children:
        for entry in entries_of(child, experiment, view):
            marks |= {name: "FAILED" for kind, name in entry.columns[:1] if kind == "tags"}
            yield entry
    failing = {short_key(whole.key, label): label for label in view.failed}
    for key, label in failing.items():
        error = view.failed[label]
        tags = marks | {ERROR_TAG: error, NOTE_TAG: _literal(_wrapped(error))}
        name = fit(label, NAME_LIMIT)
        yield replace(whole, key=key, name=name, status="failed", tags=tags, parent=whole)
    metrics = _numbers(tracked.metrics)
    metrics |= {key: _rounded(x) for key, x in metrics.items() if key.startswith("answer/")}
    place = {RECORD_TAG: "/".join(view.folder.parts[-2:])} if view.folder else {}
    yield replace(
        whole,
        status=view.status,
        kind=tracked.kind,
        params={fit_key(k): fit(x, PARAM_LIMIT) for k, x in _as_text(tracked.params).items()},
        varied=list(tracked.varied),
        metrics=metrics,
        tags=_tags(tracked) | place | {NOTE_TAG: _fitting_description(view, tracked.notes)},
        columns=[("tags" if name in tracked.tags else "metrics", name) for name in tracked.leading],
        curves=[_numbers(step) for step in tracked.curves],
        folder=view.folder and view.folder.absolute(),
        ended=_milliseconds(tracked.ended),
        parent=_opening(above, above.tracked, experiment) if above and above.tracked else None,
        failing=list(failing),
    )


def short_key(*parts: object) -> str:
    """Hash `parts` to 16 digits, for a search filter or a link, where users' text must not go."""
    return digest(parts)[:16]


def description(view: View, most_rows: int | None = None) -> str:
    """Return Markdown that shows what the terminal does, with at most `most_rows` in a table."""
    lines = [printable(view.reproduce)] if view.reproduce else []  # MLflow folds all but the top
    for block in view.blocks():
        if isinstance(block, Table):
            lines += ["", *_aligned(block, most_rows), *_wrapped(*block.notes), ""]
        elif isinstance(block, Code):
            lines += [block.purpose, f"  {printable(block.text)}"]
        else:
            lines += _wrapped(block.text)
    return _literal(lines)


def fit(text: str, limit: int) -> str:
    """Cut `text` to `limit` characters, ending it with dots if it was longer."""
    text = text.replace("\0", "\N{REPLACEMENT CHARACTER}")  # PostgreSQL cannot store it
    return text if len(text) <= limit else text[: limit - 3] + "..."


def fit_key(key: str) -> str:
    """Cut a `key`, and end it with a hash, so that long keys which begin alike stay different."""
    ending = f"_{short_key(key)}"
    return key if len(key) <= NAME_LIMIT else key[: NAME_LIMIT - len(ending)] + ending


def _opening(view: View, tracked: Tracked, experiment: str) -> Entry:
    return Entry(
        key=short_key(*(_as_text(x) if isinstance(x, Mapping) else x for x in tracked.key)),
        name=fit(tracked.name or view.name, NAME_LIMIT),
        experiment=experiment,
        status="running",
        started=_milliseconds(tracked.started),
    )


def _tags(tracked: Tracked) -> Texts:
    """Add the user's tags. MLflow refuses a batch for one odd key, and reserves `mlflow.`."""
    tags = dict(tracked.tags)
    for given, value in tracked.user_tags.items():
        key = re.sub(r"[^\w .-]|^\.", "_", str(given))[:200] or "_"
        while key in tags or key.startswith(("mlflow.", "drop7.")):
            key = f"_{key}"
        tags[key] = _text(value)
    return tags


def _fitting_description(view: View, notes: str) -> str:
    """Shorten the tables until the conclusion and the commands after them fit too."""
    for most_rows in (None, 24, 12, 3):
        if len(text := description(view, most_rows)) <= _DESCRIPTION_LIMIT:
            break
    return f"{text}\n{_literal(['', *_wrapped(*notes.splitlines())])}" if notes else text


def _aligned(table: Table, most_rows: int | None) -> Iterator[str]:
    """Lay out a table as plain text. In a description, a Markdown table's cells run together."""
    shown = table._replace(rows=table.rows[:most_rows])
    yield from shown.lines()
    if left_out := len(table.rows) - len(shown.rows):
        yield f"... and {left_out:,} more, in report.html"


def _wrapped(*texts: str) -> list[str]:
    wrapper = textwrap.TextWrapper(_LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
    return [line for text in texts for line in wrapper.wrap(printable(text)) or [""]]


def _literal(lines: list[str]) -> str:
    """Indent `lines` as a code block, so that a user's text is never taken for Markdown."""
    return "\n".join(f"    {line}".rstrip() for line in lines).strip("\n")


def _numbers(figures: Mapping[str, Any]) -> dict[str, float]:
    return {fit_key(key): float(x) for key, x in figures.items() if isinstance(x, Real)}


def _rounded(value: float) -> float:
    """Round for a narrow column, which shows every digit. A figure near zero keeps its sign."""
    return round(value, 0) if abs(value) >= 100 else float(f"{value:.3g}")


def _as_text(settings: Mapping[str, Any]) -> Texts:
    return {key: _text(value) for key, value in flatten(settings).items()}


def _text(value: object) -> str:
    return "none" if value is None else value if isinstance(value, str) else json.dumps(value)


def _milliseconds(time: datetime | None) -> int | None:
    return round(1000 * time.timestamp()) if time else None
