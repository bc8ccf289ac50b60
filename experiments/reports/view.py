"""Describes a result once, for the terminal, its page, MLflow and Python to show alike."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from drop7.errors import SettingError
from experiments.reports.chart import Chart
from experiments.statistics.effects import COLUMNS
from experiments.utils.text import printable, suggest

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

Row = dict[str, Any]
Tone = Literal["plain", "note", "caveat", "pass", "fail", "inconclusive"]
Status = Literal["running", "finished", "failed", "killed"]

_VERDICTS: dict[str, Tone] = {
    **dict.fromkeys(["pass", "holds"], "pass"),
    **dict.fromkeys(["fail", "fails"], "fail"),
    **dict.fromkeys(["inconclusive", "undecided"], "inconclusive"),
}


def tone_of(word: str) -> Tone:
    """Return the tone of a verdict, starred or not."""
    return _VERDICTS.get(word.rstrip("*"), "plain")


class Table(NamedTuple):
    """A table whose cells are already formatted as text.

    Attributes:
        headers: The name of each column.
        rows: The cells, row by row.
        labels: How many columns, from the left, hold words. The rest hold numbers.
        notes: Sentences that go below the table.
        id: Its id on a page. A main table gives way there to a section's table of the same id.
        decides: Whether the conclusion rests on it, so that a page shows the two together.
    """

    headers: list[str]
    rows: list[list[str]]
    labels: int = 1
    notes: Sequence[str] = ()
    id: str = ""
    decides: bool = False

    def tones(self) -> list[Tone]:
        """Return the tone of each row's last cell, which may be a verdict."""
        return [tone_of(row[-1]) for row in self.rows]

    def lines(self) -> Iterator[str]:
        """Yield its headers and its rows as plain text, in aligned columns."""
        rows = [list(map(printable, row)) for row in (self.headers, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        pads = [str.ljust if index < self.labels else str.rjust for index in range(len(widths))]
        for row in rows:
            yield "  ".join(pad(cell, n) for pad, cell, n in zip(pads, row, widths, strict=True))


class Text(NamedTuple):
    """A sentence or a few."""

    text: str
    tone: Tone = "plain"
    id: str = ""


class Code(NamedTuple):
    """A command or a config to copy, after a line that says what it is for."""

    purpose: str
    text: str
    id: str = ""


class Section(NamedTuple):
    """A part of a page, under its title if it has one. A `folded` one opens at a click."""

    title: str
    blocks: Sequence["Block"]
    folded: bool = False
    id: str = ""

    def contents(self) -> Iterator["Block"]:
        """Yield all that it holds, with what its own sections hold."""
        for block in self.blocks:
            yield block
            if isinstance(block, Section):
                yield from block.contents()


Block = Table | Text | Code | Chart | Section


@dataclass(frozen=True, kw_only=True)
class Tracked:
    """What MLflow shows of a result, beyond what every place does.

    Attributes:
        kind: Results that have a tag of this name share a saved table. The tag holds their id.
        key: Plain data that finds the result's MLflow run again. It must never change.
        experiment: The MLflow experiment that the result was made for.
        name: Its name in MLflow, if that is not the view's.
        params: The settings, nested or dotted.
        varied: Those of the params that tell it from its siblings, or that a search chose.
        metrics: Every final number.
        leading: The columns of its saved table, in order: names of tags and metrics. The first
            metric sorts it, highest first.
        tags: Labels to filter by.
        user_tags: The config's tags, as the user wrote them.
        notes: The config's notes.
        curves: The metrics of each step, such as a lap, in the order in which to chart them.
        files: Gives further artifacts, by name.
        started: When the work began, if that is known.
        ended: When it ended.
    """

    kind: str
    key: tuple[object, ...]
    experiment: str
    name: str = ""
    params: Mapping[str, Any] = field(default_factory=dict)
    varied: Sequence[str] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)
    leading: Sequence[str] = ()
    tags: Mapping[str, str] = field(default_factory=dict)
    user_tags: Mapping[str, Any] = field(default_factory=dict)
    notes: str = ""
    curves: Sequence[Mapping[str, float]] = ()
    files: Callable[[], Iterable[tuple[str, bytes]]] = tuple
    started: datetime | None = None
    ended: datetime | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class View:
    """A result, as it is shown. It is cheap to make: only `sections` may read large files.

    Attributes:
        name: Its title.
        about: Sentences that say what was measured.
        rows: Its unrounded figures: a row for each variant or trial, best first, or for each lap.
        effect_rows: The unrounded effects of its settings, if its variants form a grid.
        tables: Its main tables. The first shows the `rows`.
        conclusion: What the figures come to, with any caveats.
        failed: The error of each variant that could not be finished, by its label.
        confirm: The command that tests its winner on fresh seeds.
        reproduce: The command that repeats it and compares.
        sections: Gives the charts and the further tables, which only its page has.
        line: One line of its progress, or of its figures as a part of its `parent`.
        status: How far the work has come.
        folder: Where it is saved, if it is. MLflow gets copies of the files there.
        tracked: How it is logged to MLflow, if it is.
        parent: The larger result that it is a part of, of which only `name` and `tracked` count.
        children: Its own parts, which MLflow nests under it.
    """

    name: str
    about: Sequence[str] = ()
    rows: Sequence[Row] = ()
    effect_rows: Sequence[Row] = ()
    tables: Sequence[Table] = ()
    conclusion: Sequence[Text | Code] = ()
    failed: Mapping[str, str] = field(default_factory=dict)
    confirm: str | None = None
    reproduce: str | None = None
    sections: Callable[[], Iterable[Section]] = tuple
    line: str = ""
    status: Status = "finished"
    folder: Path | None = None
    tracked: Tracked | None = None
    parent: "View | None" = None
    children: Sequence["View"] = ()

    def blocks(self) -> Iterator[Table | Text | Code]:
        """Yield, in order, what every place shows under the name."""
        yield from map(Text, self.about)
        yield from self.tables
        yield from self.upshot()

    def upshot(self) -> Iterator[Text | Code]:
        """Yield the conclusion, the variants that failed, and the confirming command."""
        yield from self.conclusion
        for label, error in self.failed.items():
            yield Text(f"{label} failed: {' '.join(error.splitlines())}", "fail")
        if self.confirm:
            yield Code("To confirm it on fresh seeds:", self.confirm, "confirm")

    def table(self) -> "pd.DataFrame":
        """Return the figures as a pandas table, unrounded."""
        import pandas as pd

        return pd.DataFrame(list(self.rows))

    def effects(self) -> "pd.DataFrame":
        """Return a pandas table of each setting's main effects, and the interactions of two.

        Its columns are `setting`, `level`, `against`, `effect`, `lower` and `upper`. It is empty
        unless some variants differ in just one setting.
        """
        import pandas as pd

        return pd.DataFrame(list(self.effect_rows), columns=list(COLUMNS))

    def as_json(self) -> Row:
        """Return what `drop7 compare --json` prints of it."""
        return {
            "ranking": list(self.rows),
            "effects": list(self.effect_rows),
            "notes": [note for table in self.tables[:1] for note in table.notes],
            "conclusion": [each.text for each in self.conclusion],
            "failed": dict(self.failed),
            "confirm": self.confirm,
        }

    def charts(self, *names: str) -> dict[str, Chart]:
        """Return the charts of its page by name: those of these `names`, or else all.

        The end of a dotted name will do, as `tapes` does for `candidate.tapes`.
        """
        blocks = (block for section in self.sections() for block in section.contents())
        charts = {each.name or each.title: each for each in blocks if isinstance(each, Chart)}
        keys = []
        for name in names:
            ends = [key for key in charts if f".{key}".endswith(f".{name}")]
            if not ends:
                raise SettingError("chart", f"{name} is no chart; {suggest(name, charts)}")
            keys += [name] if name in charts else ends
        return {key: charts[key] for key in keys or charts}

    def figure(self, *names: str) -> "Figure":
        """Draw the charts of these `names` with matplotlib, a panel each. The default is all."""
        from experiments.reports.figures import draw

        if not (charts := self.charts(*names)):
            raise SettingError(self.name, "has no charts")
        return draw(list(charts.values()))

    def save(self, file: str | Path, *charts: str, table: str = "") -> Path:
        """Write a `file` by its ending, as `drop7 compare --out` does, and return its path.

        That is its page (.html), its first table or another `table`, such as "effects" (.csv, .md,
        .tex), or a figure of all or of some `charts` (.pdf, .png, .svg).
        """
        from experiments.reports import output

        path = output.checked_path(Path(file), output.ENDINGS, "file")
        output.write_page(path, output.file_of(self, path.suffix, charts, table))
        return path

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    def _repr_html_(self) -> str:
        from experiments.reports.output import fragment

        return fragment(self)
