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
NOTE_TAG = "mlflow.note.content"  # a run's description, in Markdown
FAILURE_TAG = "drop7.failure"  # on the row of a variant that could not be finished

# In characters. SQLite takes any length, but other databases refuse.
NAME_LIMIT, PARAM_LIMIT, TAG_LIMIT = 250, 6000, 8000
_DESCRIPTION_LIMIT = 6000  # leaves room for links and notes
_LINE_WIDTH = 96  # MLflow wraps no line of a description

Texts = dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One MLflow run. What is not listed here means what it does in `View` and `Tracked`.

    Attributes:
        key: The value of its `KEY_TAG`.
        columns: Those of its saved table, as pairs such as ("metrics", "answer/lower").
        files: The contents of its artifacts that are not in its `folder`, by name.
        started: In milliseconds since the epoch, like `ended`.
        failures: A row for each of its variants that could not be finished.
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
    children: list["Entry"] = field(default_factory=list)
    failures: list["Entry"] = field(default_factory=list)


def entry_of(view: View, experiment: str) -> Entry:
    """Describe a tracked `view`, with its parent and its children, as runs of an `experiment`."""
    tracked = view.tracked
    assert tracked
    entry = _named(view, experiment)
    metrics = _numbers(tracked.metrics)
    metrics |= {key: _rounded(x) for key, x in metrics.items() if key.startswith("answer/")}
    return replace(
        entry,
        status=view.status,
        kind=tracked.kind,
        params={fit_key(k): fit(x, PARAM_LIMIT) for k, x in _as_text(tracked.params).items()},
        varied=list(tracked.varied),
        metrics=metrics,
        tags=_tags(tracked) | {NOTE_TAG: _fitting_description(view, tracked.notes)},
        columns=[("tags" if name in tracked.tags else "metrics", name) for name in tracked.leading],
        curves=[_numbers(step) for step in tracked.curves],
        folder=view.folder and view.folder.absolute(),
        started=_milliseconds(tracked.started),
        ended=_milliseconds(tracked.ended),
        parent=view.parent and _named(view.parent, experiment),
        children=[entry_of(child, experiment) for child in view.children if child.tracked],
        failures=[_failure(entry, label, error) for label, error in view.failed.items()],
    )


def key_of(view: View) -> str:
    """Return the value of the `KEY_TAG` of a tracked `view`."""
    assert view.tracked
    return short_key(*(_as_text(x) if isinstance(x, Mapping) else x for x in view.tracked.key))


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


def _named(view: View, experiment: str) -> Entry:
    """Return as much as opens a run."""
    assert view.tracked
    name = fit(view.tracked.name or view.name, NAME_LIMIT)
    return Entry(key=key_of(view), name=name, experiment=experiment, status="running")


def _failure(whole: Entry, label: str, error: str) -> Entry:
    return replace(
        whole,
        key=short_key(whole.key, label),
        name=fit(label, NAME_LIMIT),
        status="failed",
        tags={FAILURE_TAG: whole.key, "error": error, NOTE_TAG: _literal(_wrapped(error))},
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
    rows = [list(map(printable, row)) for row in (table.headers, *table.rows[:most_rows])]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.ljust if index < table.labels else str.rjust for index in range(len(widths))]
    for row in rows:
        yield "  ".join(pad(cell, n) for pad, cell, n in zip(pads, row, widths, strict=True))
    if left_out := len(table.rows) + 1 - len(rows):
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
