"""Draws charts with matplotlib, as PDF, PNG or SVG files for a paper."""

import io
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

from experiments.reports.chart import Axis, Chart, Mark, tick_texts
from experiments.utils.text import printable

_PANEL = 4.6, 3.4  # inches
_NAME_LETTERS = 30  # in a line of a name on the vertical axis
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.handletextpad": 0.1,
    "grid.color": "#e9ecf1",
    "text.parse_math": False,  # a `$` in a user's name is a dollar sign
    "text.usetex": False,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "drop7",  # with no date either, equal charts give equal files
}
_UNDATED: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_SERIES = ("#1668b8", "#0b8f86", "#8a4fc2", "#c23d7b", "#7a8312", "#3d4660")
# A colour, a marker that tells it apart in grey print, and a shift in points that keeps one
# series' whiskers off another's.
_LOOKS = {
    "candidate": ("#1668b8", "o", 0),
    "baseline": ("#c2610c", "s", 0),
    "zero": ("#5d6677", "", 0),
    **{
        f"series{index}": look
        for index, look in enumerate(zip(_SERIES, "os^Dvp", (0, 3, -3, 6, -6, 9), strict=True))
    },
}


def draw(charts: Mapping[str, Chart], names: Sequence[str] = ()) -> Figure:
    """Draw the `charts` of these `names`, or all of them, as the panels of one figure."""
    chosen = [charts[name] for name in names or charts]
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((_PANEL[0], _PANEL[1] * len(chosen)), layout="constrained")
        for chart, axes in zip(
            chosen, figure.subplots(len(chosen), squeeze=False).flat, strict=True
        ):
            _draw(chart, axes)
    return figure


def figure_bytes(charts: Sequence[Chart], kind: str) -> bytes:
    """Draw charts of lines and dots as the panels of one figure. `kind` is pdf, png or svg."""
    columns = min(2, len(charts))
    rows = [charts[first : first + columns] for first in range(0, len(charts), columns)]
    heights = [max(_PANEL[1], *map(_inches_high, row)) for row in rows]
    with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # such a letter is drawn as a box
        figure = Figure((columns * _PANEL[0], sum(heights)), layout="constrained")
        panels = figure.subfigures(len(rows), columns, squeeze=False, height_ratios=heights).flat
        for chart, panel in zip(charts, panels, strict=False):
            _draw(chart, panel.subplots())
        file = io.BytesIO()
        figure.savefig(file, format=kind, dpi=200, metadata=_UNDATED.get(kind))
    return file.getvalue()


def _inches_high(chart: Chart) -> float:
    """Leave room for the title, the horizontal axis, and each line of each name."""
    lines = [_wrapped(name, _NAME_LETTERS).count("\n") + 1 for name in chart.y.names]
    return 0.8 + len(lines) * (0.04 + 0.16 * max(lines, default=0))


def _draw(chart: Chart, axes: Axes) -> None:
    axes.set_title(_wrapped(chart.title, 44), loc="left")
    axes.set(xscale="log" if chart.x.log else "linear", yscale="log" if chart.y.log else "linear")
    # One artist for all the marks of a kind, or a sweep of thousands would take a minute.
    groups: dict[str, list[Mark]] = defaultdict(list)
    for mark in chart.marks:
        groups[mark.style].append(mark)
    for style, marks in sorted(groups.items(), reverse=True):
        _draw_marks(marks, style.split(), axes)
    axes.margins(0.08)
    axes.autoscale_view()
    _label(chart.x, axes.xaxis, 44, 48 // max(1, len(chart.x.names)))
    _label(chart.y, axes.yaxis, 34, _NAME_LETTERS)
    if chart.x.names:
        axes.set_xlim(-0.5, len(chart.x.names) - 0.5)
    if chart.y.names:
        axes.set_ylim(-0.5, len(chart.y.names) - 0.5)
    if chart.legend:
        keys = [_LOOKS[style] for style in chart.legend.values()]
        handles = [Line2D([], [], color=colour, marker=marker, ls="") for colour, marker, _ in keys]
        names = [_wrapped(each, 40) for each in chart.legend]
        across = max(1, 56 // (max(map(len, chart.legend)) + 5))
        axes.figure.legend(handles, names, loc="outside lower center", ncols=across)


def _draw_marks(marks: list[Mark], style: list[str], axes: Axes) -> None:
    colour, marker, shift = _LOOKS[style[1]]
    shifted = axes.transData + ScaledTranslation(shift / 72, 0, axes.figure.dpi_scale_trans)
    if style[1] == "zero":
        for mark in marks:
            rule, at = (axes.axvline, mark.xs) if len(mark.xs) else (axes.axhline, mark.ys)
            rule(at[0], color=colour, linewidth=0.8)
        return
    lines = [np.column_stack([mark.xs, mark.ys]) for mark in marks]
    points = np.concatenate(lines)
    axes.update_datalim(points)
    if style[0] == "line":
        width = 0.8 if "thin" in style else 1.4
        axes.add_collection(LineCollection(lines, color=colour, lw=width, transform=shifted), False)
        return
    axes.add_line(Line2D(*points.T, color=colour, marker=marker, ms=4.5, ls="", transform=shifted))
    for mark in filter(lambda each: each.text, marks):
        text, dot = _wrapped(mark.text, 20), (mark.xs[0], mark.ys[0])
        axes.annotate(text, dot, (5, 2), textcoords="offset points", fontsize=8)


def _label(axis: Axis, drawn: DrawnAxis, label_letters: int, name_letters: int) -> None:
    drawn.set_label_text(_wrapped(axis.label, label_letters))
    drawn.set_minor_locator(NullLocator())
    if axis.names:
        names = [_wrapped(name, max(6, name_letters)) for name in axis.names]
        drawn.set_ticks(range(len(names)), names)
        return
    low, high = drawn.get_view_interval()
    drawn.set_major_formatter(FuncFormatter(lambda value, _: tick_texts([value, low, high])[0]))
    if 0 < len(axis.ticks) <= 10:
        drawn.set_ticks(axis.ticks)
    elif not axis.log or high < 30 * low:  # so narrow a range may hold no power of ten
        drawn.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=axis.whole))


def _wrapped(text: str, letters: int) -> str:
    return textwrap.fill(printable(text), letters, max_lines=3, placeholder="…")
