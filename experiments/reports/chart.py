"""Describes charts, and draws them as inline SVG for the pages.

`figures.py` draws the same charts with matplotlib, which would add a second to every run.
A mark's `style` is a list of classes from templates/report.css.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import ArrayLike

_WIDTH, _TOP, _RIGHT, _BOTTOM = 520, 10, 18, 42
_LETTER, _LINE = 7, 12  # the width and height of a letter, in pixels, about
_LONGEST_NAME = 34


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
    name: str = ""  # by which `--chart` and `figure` choose it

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
        y = _Scale(self.y, [mark.ys for mark in self.marks], self.height - _BOTTOM, _TOP)
        left = _LETTER * max(len(text) for _, text in y.ticks) + (30 if self.y.label else 10)
        x = _Scale(self.x, [mark.xs for mark in self.marks], left, _WIDTH - _RIGHT)
        marks = (_drawn(mark, x, y) for mark in self.marks)
        parts = [*self._frame(x, y), *marks, *self._texts(x, y)]
        return Markup(
            f'<svg viewBox="0 0 {_WIDTH} {self.height}" role="img" '
            f'aria-label="{escape(self.title)}">{"".join(parts)}</svg>'
        )

    def _texts(self, x: "_Scale", y: "_Scale") -> Iterator[str]:
        """Place each text beside its dot, or lower if that place is taken."""
        taken: list[tuple[float, float, float]] = []
        for mark in sorted((each for each in self.marks if each.text), key=lambda m: -m.ys[0]):
            text, across, down = _clipped(mark.text), x(mark.xs)[0], y(mark.ys)[0] + 4
            width = _LETTER * len(text) + 4
            left = across + 7 if across + 7 + width < _WIDTH else across - 7 - width
            for start, end, level in sorted(taken, key=lambda place: place[2]):
                if start < left + width and left < end and abs(level - down) < _LINE:
                    down = level + _LINE
            taken.append((left, left + width, down))
            yield _text(left, down, text, "start")

    def _frame(self, x: "_Scale", y: "_Scale") -> Iterator[str]:
        for at, text in y.ticks:
            yield f'<path class="grid" d="M{x.start},{at:.1f}H{x.end}"/>'
            yield _text(x.start - 6, at + 4, text, "end")
        for at, text in x.ticks:
            yield f'<path class="grid" d="M{at:.1f},{y.start + 4}V{y.end}"/>'
            yield _text(at, y.start + 18, text, "middle")
        yield _text((x.start + x.end) / 2, self.height - 5, self.x.label, "middle")
        upright = _text(-(y.start + y.end) / 2, 12, self.y.label, "middle")
        yield f'<g transform="rotate(-90)">{upright}</g>'


class _Scale:
    """Maps an axis's values to the pixels between `start` and `end`."""

    def __init__(self, axis: Axis, values: list[np.ndarray], start: int, end: int) -> None:
        self.start, self.end, self._log = start, end, axis.log
        drawn = np.concatenate([*values, axis.ticks, np.arange(len(axis.names))])
        low, high = self._even(np.array([drawn.min(), drawn.max()])).tolist()
        room = 0.5 if axis.names else 0.05 * (high - low) or max(0.3, 0.05 * abs(high))
        from_zero = low == 0 < high and not (axis.names or axis.log or axis.ticks)
        self._low, self._high = 0 if from_zero else low - room, high + room
        places = list(axis.ticks) or self._round_places(axis)
        texts = [_clipped(name) for name in axis.names] or tick_texts(places)
        pixels = self(np.array(places, float)).tolist()
        self.ticks = list(zip(pixels, texts, strict=True))
        if start < end:  # across the page, where long texts would run together
            need = _LETTER * max(map(len, texts))
            gap = min((b - a for a, b in pairwise(pixels)), default=need)
            if axis.names:
                self.ticks = [(at, _clipped(t, int(gap // _LETTER))) for at, t in self.ticks]
            elif gap < need:
                self.ticks = _spaced_out(self.ticks, need)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if not len(values):
            return np.array([self.start, self.end])
        share = (self._even(values) - self._low) / (self._high - self._low)
        return self.start + share * (self.end - self.start)

    def _even(self, values: np.ndarray) -> np.ndarray:
        return np.log10(values) if self._log else values

    def _round_places(self, axis: Axis) -> list[float]:
        if axis.names:
            return list(range(len(axis.names)))
        low, high = self._low, self._high
        if not self._log:
            return _multiples(low, high, round_step((high - low) / 7, whole=axis.whole))
        if high - low < 1:
            return _multiples(10**low, 10**high, round_step((10**high - 10**low) / 5))
        powers = range(math.floor(low), math.ceil(high))
        firsts = (1,) if high - low > 3 else (1, 3)
        places = (first * 10.0**power for power in powers for first in firsts)
        return [place for place in places if low <= math.log10(place) <= high]


def round_step(least: float, *, whole: bool = False) -> float:
    """Round up to the next of ..., 0.5, 1, 2, 5, 10, ...; to 1 at least if `whole`."""
    least = max(least, 1) if whole else least
    power = 10.0 ** math.floor(math.log10(least))
    return next(first * power for first in (1, 2, 5, 10) if first * power >= least)


def _multiples(low: float, high: float, step: float) -> list[float]:
    return [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def tick_texts(places: list[float]) -> list[str]:
    """Write numbers briefly and in one unit, as in 50k and 100k."""
    largest = max(map(abs, places))
    unit, suffix = (1e6, "M") if largest >= 1e6 else (1e3, "k") if largest >= 1e4 else (1, "")
    return [f"{place / unit:,.10g}{suffix}" if place else "0" for place in places]


def _spaced_out(ticks: list[tuple[float, str]], need: float) -> list[tuple[float, str]]:
    kept = ticks[:1]
    for tick in ticks[1:]:
        if tick[0] - kept[-1][0] >= need:
            kept.append(tick)
    return kept


def _clipped(name: str, letters: int = _LONGEST_NAME) -> str:
    """Shorten a name in the middle, since names of settings often differ only at one end."""
    half = max(letters - 1, 2) // 2
    return name if len(name) <= max(letters, 3) else f"{name[:half]}…{name[-half:]}"


def _drawn(mark: Mark, x: _Scale, y: _Scale) -> str:
    xs, ys = np.broadcast_arrays(x(mark.xs), y(mark.ys))
    if mark.tip is None:
        points = " ".join(map("{:.1f},{:.1f}".format, xs.tolist(), ys.tolist()))
        return f'<polyline class="{mark.style}" points="{points}"/>'
    dot = f'<circle class="{mark.style}" cx="{xs[0]:.1f}" cy="{ys[0]:.1f}" r="4">'
    return f"{dot}<title>{escape(mark.tip)}</title></circle>"


def _text(x: float, y: float, text: str, anchor: str) -> str:
    if not text:
        return ""
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
