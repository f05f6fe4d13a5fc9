"""Scales, axes and marks for charts in SVG.

A chart takes a millisecond, in any thread, and holds links and tooltips. It needs no script and no style
attribute, so it passes a strict content policy. All text is escaped as it is added.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup, escape

from sequela.report import formats

# Paul Tol's colours, which stay apart under colour blindness.
BLUE, RED, SAND, GREY = "#4477aa", "#cc6677", "#ddcc77", "#bbbbbb"
COLOURS = (BLUE, RED, "#117733", SAND, "#88ccee", "#aa4499", "#44aa99", "#999933", "#332288", "#882255")
INK, QUIET, RULE, WINE, BLUSH = "#1b2733", "#56626e", "#e3e7ea", "#9c3550", "#f0ccd3"

WIDE, NARROW = 900, 470
ROW_HEIGHT = 24
_CHARACTER_WIDTH = 6.9
_LEGEND_HEIGHT, _AXIS_HEIGHT = 28, 46

Legend = Mapping[str, str]
Format = Callable[[float], str]


def element(tag: str, *children: str, **attributes: Any) -> Markup:
    """`font_size=3` becomes `font-size="3"`. Attributes that are None are left out."""
    written = "".join(_attribute(name, value) for name, value in attributes.items() if value is not None)
    return Markup(f"<{tag}{written}>{''.join(map(escape, children))}</{tag}>")


def _attribute(name: str, value: Any) -> str:
    text = escape(round(value, 2) if isinstance(value, float) else value)
    return f' {name.rstrip("_").replace("_", "-")}="{text}"'


def text_width(text: str) -> float:
    return _CHARACTER_WIDTH * len(text)


def fitted(text: str, width: float) -> str:
    """The text, with its middle left out if it is too wide. Related names tend to differ at the end."""
    room = round(width / _CHARACTER_WIDTH)
    tail = room // 3
    return text if len(text) <= room else f"{text[: room - tail - 1]}…{text[-tail:]}"


@dataclass(frozen=True)
class Scale:
    """Maps values from `low` to `high` onto positions from `start` to `end`. Others stop at the edge."""

    low: float
    high: float
    start: float = 0
    end: float = 1
    log: bool = False

    def __call__(self, value: float) -> float:
        inside = min(max(value, self.low), self.high)
        low, place, high = (math.log(each) if self.log else each for each in (self.low, inside, self.high))
        return self.start + (self.end - self.start) * ((place - low) / (high - low) if high > low else 0.5)

    def across(self, start: float, end: float) -> Scale:
        return Scale(self.low, self.high, start, end, self.log)

    def ticks(self, whole: bool = False) -> list[float]:
        """A few round values."""
        if self.log:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            leads = (1, 2, 5) if self.high / self.low < 300 else (1,)
            values = [lead * 10.0**power for power in powers for lead in leads]
            return [value for value in values if self.low <= value <= self.high]
        least = max((self.high - self.low) / 6, 1 if whole else 1e-9)
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(lead * unit for lead in (1, 2, 5, 10) if lead * unit >= least)
        return [n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)]


def ratio_scale(ratios: Iterable[float | None]) -> Scale:
    """A logarithmic scale that holds 1 and, within reason, the ratios."""
    known = [1.0, *(ratio for ratio in ratios if ratio)]
    return Scale(max(min(known) / 1.3, 0.01), min(max(known) * 1.3, 10_000), log=True)


class Chart:
    """A drawing. A mark's `tip` shows on hovering, and its `href` makes it a link."""

    def __init__(self, description: str, width: float, height: float) -> None:
        self.description, self.width, self.height = description, width, height
        self._marks: list[Markup] = []
        self._has_links = False

    def add(
        self, tag: str, *children: str, tip: str | None = None, href: str | None = None, **attributes: Any
    ) -> None:
        mark = element(tag, *children, *([element("title", tip)] if tip else []), **attributes)
        self._marks.append(element("a", mark, href=href, aria_label=tip) if href else mark)
        self._has_links |= bool(href)

    def box(self, left: float, right: float, top: float, height: float, fill: str, **more: Any) -> None:
        self.add("rect", x=min(left, right), y=top, width=abs(right - left), height=height, fill=fill, **more)

    def line(self, x1: float, y1: float, x2: float, y2: float, stroke: str = RULE, **more: Any) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, **more)

    def path(self, points: Iterable[tuple[float, float]], stroke: str, **more: Any) -> None:
        joined = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self.add("polyline", points=joined, fill="none", stroke=stroke, **more)

    def dot(self, x: float, y: float, fill: str, radius: float = 4, **more: Any) -> None:
        self.add("circle", cx=x, cy=y, r=radius, fill=fill, **more)

    def text(
        self, x: float, y: float, text: str, anchor: str = "start", fill: str = INK, **more: Any
    ) -> None:
        """Text whose middle is at the height `y`."""
        self.add("text", text, x=x, y=y + 4.5, text_anchor=anchor, fill=fill, **more)

    def label(self, x: float, y: float, text: str, width: float, anchor: str = "end", **more: Any) -> None:
        """A name from the data, shortened to fit, with all of it as the tip."""
        shown = fitted(text, width)
        self.text(x, y, shown, anchor, tip=None if shown == text else text, **more)

    def legend(self, legend: Legend, left: float, top: float = 10) -> None:
        x = max(min(left, self.width - sum(text_width(name) + 30 for name in legend)), 0)
        for name, colour in legend.items():
            self.box(x, x + 11, top - 5.5, 11, colour, rx=2)
            self.text(x + 16, top, name, fill=QUIET)
            x += text_width(name) + 30

    def x_axis(
        self, scale: Scale, top: float, bottom: float, title: str, form: Format = formats.number
    ) -> None:
        for tick in scale.ticks(whole=form is formats.count):
            self.line(scale(tick), top, scale(tick), bottom)
            self.text(scale(tick), bottom + 12, form(tick), "middle", QUIET)
        middle = min((scale.start + scale.end) / 2, self.width - text_width(title) / 2)
        self.text(middle, bottom + 33, title, "middle", QUIET)

    def svg(self, kind: str | None = None) -> Markup:
        return element(
            "svg",
            *self._marks,
            viewBox=f"0 0 {self.width:g} {self.height:g}",
            class_=kind or ("chart" if self.width > NARROW else "chart narrow"),
            # The parts of an image cannot be reached, so one with links is a group.
            role="group" if self._has_links else "img",
            aria_label=self.description,
        )


class RowChart(Chart):
    """Named rows over one horizontal axis. `x` places a value, and `rows` holds each row's middle."""

    def __init__(
        self,
        description: str,
        labels: Sequence[str],
        scale: Scale,
        title: str,
        form: Format = formats.number,
        legend: Legend | None = None,
        width: float = WIDE,
        row_height: float = ROW_HEIGHT,
    ) -> None:
        self.top = _LEGEND_HEIGHT if legend else 4
        self.bottom = self.top + row_height * len(labels)
        super().__init__(description, width, self.bottom + _AXIS_HEIGHT)
        room = min(max(map(text_width, labels), default=0) + 14, 0.42 * width)
        self.x = scale.across(room + 16, width - 24)
        self.rows = [self.top + row_height * (place + 0.5) for place in range(len(labels))]
        self.x_axis(self.x, self.top, self.bottom, title, form)
        self.legend(legend or {}, self.x.start)
        for y, label in zip(self.rows, labels, strict=True):
            self.label(room + 6, y, label, room)

    def bar(self, y: float, start: float, end: float, fill: str, tip: str, height: float = 15) -> None:
        self.box(self.x(start), self.x(end), y - height / 2, height, fill, tip=tip)

    def stack(self, y: float, values: Iterable[float], legend: Legend, form: Format) -> None:
        reached = 0.0
        for value, (name, colour) in zip(values, legend.items(), strict=True):
            self.bar(y, reached, reached + value, colour, f"{name}: {form(value)}")
            reached += value

    def interval(self, y: float, estimate: float, lower: float, upper: float, colour: str, tip: str) -> None:
        self.line(self.x(lower), y, self.x(upper), y, colour, stroke_width=2)
        x = self.x(estimate)
        if self.x.low <= estimate <= self.x.high:
            self.dot(x, y, colour, 4.5, tip=tip)
        else:
            # A dot at the edge would be read as the edge's value.
            point = 12 if estimate > self.x.high else -12
            self.add("path", d=f"M{x:.1f},{y - 5:.1f} v10 l{point},-5 z", fill=colour, tip=tip)

    def rule(self, value: float) -> None:
        self.line(self.x(value), self.top, self.x(value), self.bottom, QUIET)


class PlaneChart(Chart):
    """Two axes, on which `x` and `y` place values. `titles` and `forms` give the horizontal one's first."""

    def __init__(
        self,
        description: str,
        x: Scale,
        y: Scale,
        titles: tuple[str, str],
        forms: tuple[Format, Format] = (formats.number, formats.number),
        legend: Legend | None = None,
        size: tuple[float, float] = (NARROW, 300),
    ) -> None:
        super().__init__(description, *size)
        top, bottom = 12 + (_LEGEND_HEIGHT if legend else 0), self.height - _AXIS_HEIGHT
        self.x, self.y = x.across(70, self.width - 22), y.across(bottom, top)
        self.x_axis(self.x, top, bottom, titles[0], forms[0])
        for tick in self.y.ticks(whole=forms[1] is formats.count):
            self.line(self.x.start, self.y(tick), self.x.end, self.y(tick))
            self.text(self.x.start - 6, self.y(tick), forms[1](tick), "end", QUIET)
        self.text(-(top + bottom) / 2, 7, titles[1], "middle", QUIET, transform="rotate(-90)")
        self.legend(legend or {}, self.x.start)

    def column(self, left: float, right: float, start: float, end: float, fill: str, tip: str) -> None:
        top = self.y(end)
        self.box(self.x(left) + 0.5, self.x(right) - 0.5, top, self.y(start) - top, fill, tip=tip)
