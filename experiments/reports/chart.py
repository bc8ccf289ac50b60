"""Describes charts, lays out their axes and texts, and draws them as inline SVG for the pages.

`figures.py` draws the same charts with matplotlib, which would add a second to every run.
A mark's `style` is a list of classes from templates/report.css.
"""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import ArrayLike

from experiments.statistics.bounds import Estimate
from experiments.utils.text import number, printable

_WIDTH, _TOP, _RIGHT, _BOTTOM = 520, 10, 18, 42
_LETTER, _LINE = 7, 13  # the width and height of a letter, in pixels, about
_NAME_LETTERS, _TEXT_LETTERS = 30, 24  # in a line of a name on the vertical axis; beside a dot
_MOST_LINES = 16
_FEWEST_TICKS = 3
_DOT = np.array([0.6, 0.3])  # a dot's radius, in letters and in lines


@dataclass(frozen=True)
class Axis:
    """The label and the scale of one axis."""

    label: str = ""
    log: bool = False
    whole: bool = False  # no ticks between integers
    names: Sequence[str] = ()  # of categories, which stand at 0, 1, 2, ...
    ticks: Sequence[float] = ()  # default: round numbers


class Mark(NamedTuple):
    """A line, an area or a dot. Its `style` begins with which of these it is."""

    xs: np.ndarray  # empty for a rule right across the chart; likewise ys
    ys: np.ndarray
    style: str
    tip: str | None = None  # only a dot has one
    text: str = ""


@dataclass
class Chart:
    """A chart to which marks are added. Its axes fit whatever is drawn."""

    title: str
    x: Axis
    y: Axis
    note: str = ""
    height: int = 270
    legend: dict[str, str] = field(default_factory=dict)  # a colour's class, by its meaning
    marks: list[Mark] = field(default_factory=list)
    name: str = ""  # by which `--chart` and `figure` choose it; default: its title

    def line(self, xs: ArrayLike, ys: ArrayLike, style: str) -> None:
        """Add a line through the points."""
        self.marks.append(Mark(np.array(xs, float), np.array(ys, float), f"line {style}"))

    def band(self, xs: ArrayLike, lows: ArrayLike, highs: ArrayLike, style: str) -> None:
        """Shade the area between two curves."""
        there_and_back = np.append(xs, np.flip(xs)), np.append(lows, np.flip(highs))
        self.marks.append(Mark(*there_and_back, f"band {style}"))

    def bins(self, edges: np.ndarray, heights: np.ndarray, style: str) -> None:
        """Add a histogram, which has one more edge than it has heights."""
        outline = np.pad(heights.repeat(2), 1)
        self.marks.append(Mark(edges.repeat(2), outline, f"bins {style}"))

    def dot(self, x: float, y: float, style: str, tip: str, text: str = "") -> None:
        """Add a dot, with a `tip` for the pointer and an optional `text` beside it."""
        self.marks.append(Mark(np.array([x]), np.array([y]), f"dot {style}", tip, text))

    def rule(self, *, x: float | None = None, y: float | None = None, style: str = "zero") -> None:
        """Add a straight line right across the chart, at one `x` or at one `y`."""
        xs, ys = (np.array([] if at is None else [at]) for at in (x, y))
        self.marks.append(Mark(xs, ys, f"line {style}"))

    def svg(self) -> Markup:
        """Draw the chart as an `<svg>` element."""
        across, up = self.scales()
        names = [text for _, text in up.ticks()]
        widest = max(len(line) for name in names for line in name.split("\n"))
        x = _Pixels(across, _LETTER * widest + (30 if self.y.label else 10), _WIDTH - _RIGHT)
        ticks = across.ticks((x.end - x.start) / _LETTER)
        plot = max(self.height - _BOTTOM, len(self.y.names) * (_LINE * lines_in(names) + 6) + _TOP)
        height = plot + _BOTTOM + _LINE * (lines_in([text for _, text in ticks]) - 1)
        y = _Pixels(up, plot, _TOP)

        parts = []
        for value, text in up.ticks():
            at = y([value])[0]
            parts.append(f'<path class="grid" d="M{x.start},{at:.1f}H{x.end}"/>')
            parts.append(_text(x.start - 6, at - _LINE * text.count("\n") / 2, text, "end"))
        for value, text in ticks:
            at = x([value])[0]
            parts.append(f'<path class="grid" d="M{at:.1f},{y.start + 4}V{y.end}"/>')
            parts.append(_text(at, y.start + 14, text, "middle"))
        parts.append(_text((x.start + x.end) / 2, height - 9, self.x.label, "middle"))
        upright = _text(-(y.start + y.end) / 2, 8, self.y.label, "middle")
        parts.append(f'<g transform="rotate(-90)">{upright}</g>')
        parts += [_drawn(mark, x, y) for mark in self.marks]
        for each in self.texts((x.end - x.start) / _LETTER, (y.start - y.end) / _LINE):
            (dot_x, text_x), (dot_y, text_y) = x.at(each.xs), y.at(each.ys)
            if each.is_far:
                parts.append(
                    f'<path class="lead" d="M{dot_x:.1f},{dot_y:.1f}L{text_x:.1f},{text_y:.1f}"/>'
                )
            top = text_y - _LINE * each.text.count("\n") / 2
            parts.append(_text(text_x, top, each.text, "start" if text_x > dot_x else "end"))
        return Markup(
            f'<svg viewBox="0 0 {_WIDTH} {height}" role="img" '
            f'aria-label="{escape(self.title)}">{"".join(parts)}</svg>'
        )

    def scales(self) -> tuple["Scale", "Scale"]:
        """Fit the horizontal and the vertical axis to the marks."""
        xs, ys = [mark.xs for mark in self.marks], [mark.ys for mark in self.marks]
        return Scale(self.x, xs), Scale(self.y, ys)

    def texts(self, letters: float, lines: float) -> Iterator["Placed"]:
        """Place the dots' texts, in a plot so many `letters` wide and `lines` high.

        Each takes the nearest place that covers no dot and no other text. One for which there is
        no room is left out.
        """
        (x, y), size = self.scales(), np.array([letters, lines])
        dots = [mark for mark in self.marks if mark.tip is not None]
        centres = size * np.reshape([[*x.share(m.xs), *y.share(m.ys)] for m in dots], (-1, 2))
        taken = np.hstack([centres - _DOT, centres + _DOT])  # left, bottom, right, top
        for mark, dot in zip(dots, centres, strict=True):
            if not (text := wrapped(mark.text, _TEXT_LETTERS)):
                continue
            width, half = max(map(len, text.split("\n"))) + 0.5, lines_in([text]) / 2
            for step in _STEPS:
                at = dot + step
                left = at[0] if step[0] > 0 else at[0] - width
                box = np.array([left, at[1] - half, left + width, at[1] + half])
                covers = ((taken[:, :2] < box[2:]) & (box[:2] < taken[:, 2:])).all(axis=1)
                if (box[:2] >= 0).all() and (box[2:] <= size).all() and not covers.any():
                    taken = np.vstack([taken, box])
                    xs, ys = (np.array([dot, at]) / size).T
                    yield Placed(text, xs, ys, abs(step[0]) > 1 or abs(step[1]) > 1)
                    break


def forest(title: str, x: Axis, rows: Sequence[tuple[str, Estimate, str]], name: str) -> Chart:
    """Chart estimates with their bounds, one below another. A row has a name and a style too."""
    names = Axis(names=[label for label, *_ in reversed(rows)])
    chart = Chart(title, x, names, height=max(150, 60 + 24 * len(rows)), name=name)
    for height, (label, (mean, _, lower, upper), style) in enumerate(reversed(rows)):
        if lower is not None and upper is not None:
            chart.line([lower, upper], [height, height], style.removesuffix(" hollow"))
        chart.dot(mean, height, style, f"{label}: {number(mean)}")
    return chart


# From a dot to the places that its text may take, in letters and lines, the nearest first.
_STEPS = sorted(
    product((1, -1, 3, -3, 6, -6, 10, -10), np.arange(-6, 6.5, 0.5).tolist()),
    key=lambda step: math.hypot(step[0], 2 * step[1]),
)


class Placed(NamedTuple):
    """A dot's text. `xs` and `ys` give the dot and the text's near end, as shares of the plot."""

    text: str
    xs: np.ndarray
    ys: np.ndarray
    is_far: bool  # so that a line must lead to it


class Scale:
    """The range and the ticks of an axis that shows some `values`."""

    def __init__(self, axis: Axis, values: list[np.ndarray]) -> None:
        self.axis = axis
        drawn = np.concatenate([*values, axis.ticks, np.arange(len(axis.names))])
        low, high = self._even([drawn.min(), drawn.max()] if len(drawn) else [1, 1]).tolist()
        room = 0.5 if axis.names else 0.05 * (high - low) or max(0.3, 0.05 * abs(high))
        from_zero = low == 0 < high and not (axis.names or axis.log or axis.ticks)
        self._low, self._high = 0 if from_zero else low - room, high + room

    @property
    def limits(self) -> tuple[float, float]:
        """The values at its two ends."""
        return (10**self._low, 10**self._high) if self.axis.log else (self._low, self._high)

    def share(self, values: ArrayLike) -> np.ndarray:
        """Return how far along the axis the `values` stand, from 0 to 1."""
        return (self._even(values) - self._low) / (self._high - self._low)

    def ticks(self, letters: float | None = None) -> list[tuple[float, str]]:
        """Return values with their texts. A horizontal axis has room for so many `letters`."""
        if names := self.axis.names:
            room = max(3, int(letters / len(names)) - 1) if letters else _NAME_LETTERS
            return [(place, wrapped(name, room)) for place, name in enumerate(names)]
        places = sorted(self.axis.ticks) or self._round_places()
        texts = [_tick_text(at, at if self.axis.log else max(map(abs, places))) for at in places]
        need = max(map(len, texts)) / letters if letters else 0
        kept: list[tuple[float, str]] = []
        for tick in zip(places, texts, strict=True):
            if not kept or self.share(tick[0]) - self.share(kept[-1][0]) >= need:
                kept.append(tick)
        return kept

    def _even(self, values: ArrayLike) -> np.ndarray:
        return np.log10(values) if self.axis.log else np.asarray(values)

    def _round_places(self) -> list[float]:
        low, high = self.limits
        for firsts in ((1,), (1, 3), (1, 2, 5)) if self.axis.log else ():
            powers = range(math.floor(self._low), math.ceil(self._high))
            places = [first * 10.0**power for power in powers for first in firsts]
            if len(places := [at for at in places if low <= at <= high]) >= _FEWEST_TICKS:
                return places
        step = round_step((high - low) / 7.5, whole=self.axis.whole)
        counts = range(math.ceil(low / step), math.floor(high / step) + 1)
        return [count * step for count in counts] or [(low + high) / 2]


def round_step(least: float, *, whole: bool = False) -> float:
    """Round up to the next of ..., 0.5, 1, 2, 5, 10, ...; to 1 at least if `whole`."""
    least = max(least, 1) if whole else least
    power = 10.0 ** math.floor(math.log10(least))
    return next(first * power for first in (1, 2, 5, 10) if first * power >= least)


def wrapped(text: str, letters: int) -> str:
    """Break a text into lines. It is not cut short, since any word may be the one that differs."""
    return textwrap.fill(
        printable(text), letters, break_on_hyphens=False, max_lines=_MOST_LINES, placeholder="…"
    )


def lines_in(texts: Sequence[str]) -> int:
    """Count the lines of the tallest of some `texts`."""
    return 1 + max((text.count("\n") for text in texts), default=0)


def _tick_text(place: float, largest: float) -> str:
    """Write a number briefly, in the unit of the `largest`, as in 5k and 100k."""
    unit, suffix = (1e6, "M") if largest >= 1e6 else (1e3, "k") if largest >= 1e4 else (1, "")
    return f"{place / unit:,.10g}{suffix}" if place else "0"


class _Pixels(NamedTuple):
    """Maps a scale to the pixels between `start` and `end`."""

    scale: Scale
    start: int
    end: int

    def __call__(self, values: Sequence[float] | np.ndarray) -> np.ndarray:
        return self.at(self.scale.share(values) if len(values) else np.array([0, 1]))

    def at(self, shares: np.ndarray) -> np.ndarray:
        return self.start + shares * (self.end - self.start)


def _drawn(mark: Mark, x: _Pixels, y: _Pixels) -> str:
    xs, ys = np.broadcast_arrays(x(mark.xs), y(mark.ys))
    if mark.tip is None:
        points = " ".join(map("{:.1f},{:.1f}".format, xs.tolist(), ys.tolist()))
        return f'<polyline class="{mark.style}" points="{points}"/>'
    dot = f'<circle class="{mark.style}" cx="{xs[0]:.1f}" cy="{ys[0]:.1f}" r="4">'
    return f"{dot}<title>{escape(mark.tip)}</title></circle>"


def _text(x: float, y: float, text: str, anchor: str) -> str:
    """`y` is the middle of the first line."""
    lines = ((y + 4 + _LINE * row, escape(line)) for row, line in enumerate(text.splitlines()))
    start = f'<text text-anchor="{anchor}" x="{x:.1f}"'
    return "".join(f'{start} y="{level:.1f}">{line}</text>' for level, line in lines)
