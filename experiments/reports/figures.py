"""Draws charts with matplotlib, as figures that are fit for a paper."""

import io
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from experiments.reports.chart import Chart, Mark, lines_in, wrapped

_PANEL = 4.6, 3.4  # inches
_LETTER, _LINE = 0.07, 0.135  # the width and height of a letter beside a dot, in inches
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "grid.color": "#e9ecf1",
    "text.parse_math": False,  # a `$` in a user's name is a dollar sign
    "text.usetex": False,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "drop7",  # with no date either, equal charts give equal files
}
_UNDATED: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_GREY = "#5d6677"
# The colours of report.css. Each has a marker and dashes that tell it apart in grey print, and a
# shift in points that keeps one series' whiskers off another's.
_LOOKS = {
    "candidate": ("#1668b8", "o", "-", 0),
    "baseline": ("#c2610c", "s", "--", 0),
    "raw": ("#3d4660", "D", "-", 0),
    "adjusted": ("#0b8f86", "o", "-.", 0),
    "pass": ("#1a7f4b", "D", "-", 0),
    "fail": ("#b8322a", "X", "-", 0),
    "inconclusive": ("#946a00", "^", "-", 0),
    "none": (_GREY, "s", "-", 0),
    "zero": (_GREY, "o", "-", 0),
    "grid": ("#e9ecf1", "o", "-", 0),
    "series0": ("#1668b8", "o", "-", 0),
    "series1": ("#0b8f86", "s", "--", 3),
    "series2": ("#8a4fc2", "^", "-.", -3),
    "series3": ("#c23d7b", "D", ":", 6),
    "series4": ("#7a8312", "v", "-", -6),
    "series5": ("#3d4660", "p", "--", 9),
}
_WIDTHS = {"thin": 0.8, "zero": 0.8, "grid": 0.8, "dashed": 0.9, "thick": 2.4}


@contextmanager
def _styled() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # such a letter is drawn as a box
        yield


class PaperFigure(Figure):
    """A figure that is saved with embedded fonts and no date, whatever matplotlib's settings."""

    def savefig(self, fname: Any, **options: Any) -> None:
        """Save the figure, as matplotlib does."""
        kind = options.get("format") or Path(str(fname)).suffix[1:].lower()
        options.setdefault("metadata", _UNDATED.get(kind))
        with _styled():
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        """A notebook shows other figures only once pyplot has been used."""
        self.savefig(file := io.BytesIO(), format="png", dpi=110)
        return file.getvalue()


def draw(charts: Sequence[Chart]) -> Figure:
    """Draw `charts` as the panels of one figure, two abreast."""
    columns = min(2, len(charts))
    rows = [charts[first : first + columns] for first in range(0, len(charts), columns)]
    heights = [max(map(_inches_high, row)) for row in rows]
    with _styled():
        figure = PaperFigure((columns * _PANEL[0], sum(heights)), layout="constrained")
        panels = figure.subfigures(len(rows), columns, squeeze=False, height_ratios=heights).flat
        drawn = [(chart, panel.subplots()) for chart, panel in zip(charts, panels, strict=False)]
        for chart, axes in drawn:
            _draw(chart, axes)
        if any(mark.text for chart in charts for mark in chart.marks):
            figure.draw_without_rendering()  # which settles the size of each plot
            for chart, axes in drawn:
                _write_texts(chart, axes)
    return figure


def _inches_high(chart: Chart) -> float:
    """Leave room for the title, the horizontal axis, and each line of each name."""
    if not chart.y.names:
        return _PANEL[1]
    names = [text for _, text in chart.scales()[1].ticks()]
    return 1 + len(names) * max(0.28, 0.04 + 0.16 * lines_in(names))


def _draw(chart: Chart, axes: Axes) -> None:
    axes.set_title(wrapped(chart.title, 44), loc="left")
    x, y = chart.scales()
    axes.set(xscale="log" if chart.x.log else "linear", yscale="log" if chart.y.log else "linear")
    letters = 28 if chart.y.names else 48  # across the plot
    axes.set(xlabel=wrapped(chart.x.label, letters), ylabel=wrapped(chart.y.label, 34))
    axes.set_xticks(*zip(*x.ticks(letters), strict=True))
    axes.set_yticks(*zip(*y.ticks(), strict=True))
    axes.set(xlim=x.limits, ylim=y.limits)
    axes.minorticks_off()
    # One artist for all the marks of a style, or a sweep of thousands would take a minute.
    groups: dict[str, list[Mark]] = defaultdict(list)
    for mark in chart.marks:
        groups[mark.style].append(mark)
    for style, marks in groups.items():
        _draw_marks(marks, style.split(), axes)
    if chart.legend:
        handles = [_key(style.split(), groups) for style in chart.legend.values()]
        names = [wrapped(each, 40) for each in chart.legend]
        across = max(1, 56 // (max(map(len, chart.legend)) + 7))
        axes.figure.legend(handles, names, loc="outside lower center", ncols=across)


def _look(style: list[str]) -> tuple[str, str, str, int]:
    return next((_LOOKS[word] for word in style if word in _LOOKS), _LOOKS["none"])


def _dots(style: list[str]) -> dict[str, Any]:
    colour, marker, _, _ = _look(style)
    fill = "white" if "hollow" in style else colour
    return {"color": colour, "marker": marker, "ms": 4.5, "mfc": fill, "ls": "", "zorder": 3}


def _key(style: list[str], groups: dict[str, list[Mark]]) -> Line2D:
    """Show in a legend what was drawn in a colour: dots, or else lines."""
    colour, _, dashes, _ = _look(style)
    if any(each.split()[:2] == ["dot", style[0]] for each in groups):
        return Line2D([], [], **_dots(style))
    return Line2D([], [], color=colour, ls=dashes)


def _draw_marks(marks: list[Mark], style: list[str], axes: Axes) -> None:
    colour, _, dashes, shift = _look(style)
    widths = [_WIDTHS[word] for word in style if word in _WIDTHS]
    dashes = ":" if "dashed" in style else "-" if widths else dashes
    line: dict[str, Any] = {"color": colour, "lw": min(widths, default=1.3), "ls": dashes}
    shifted = axes.transData + ScaledTranslation(shift / 72, 0, axes.figure.dpi_scale_trans)
    paths = []
    for mark in marks:
        if len(mark.xs) and len(mark.ys):
            paths.append(np.column_stack([mark.xs, mark.ys]))
        elif len(mark.xs):
            axes.axvline(mark.xs[0], **line)
        elif len(mark.ys):
            axes.axhline(mark.ys[0], **line)
    if style[0] == "dot":
        axes.add_line(Line2D(*np.concatenate(paths).T, transform=shifted, **_dots(style)))
    if style[0] in ("band", "bins"):
        axes.add_collection(PolyCollection(paths, fc=colour, lw=0, alpha=0.18), False)
    if style[0] in ("line", "bins"):
        axes.add_collection(LineCollection(paths, transform=shifted, **line), False)


def _write_texts(chart: Chart, axes: Axes) -> None:
    width, height = (pixels / axes.figure.dpi for pixels in axes.bbox.size)
    over: dict[str, Any] = {"transform": axes.transAxes, "in_layout": False}
    for each in chart.texts(width / _LETTER, height / _LINE):
        side = "left" if each.xs[1] > each.xs[0] else "right"
        text = axes.text(each.xs[1], each.ys[1], each.text, ha=side, va="center", size=8, **over)
        text.set_bbox({"fc": "white", "lw": 0, "pad": 0.5, "alpha": 0.8})  # hides a whisker
        if each.is_far:
            axes.add_line(Line2D(each.xs, each.ys, color=_GREY, lw=0.4, **over))
