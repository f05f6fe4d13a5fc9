"""Figures of the records themselves: coverage, strata and groups of patients."""

from __future__ import annotations

import random
from collections.abc import Sequence

from markupsafe import Markup

from sequela.report import formats
from sequela.report.figures.svg import (
    BLUE,
    COLOURS,
    GREY,
    NARROW,
    QUIET,
    RED,
    SAND,
    WIDE,
    Chart,
    RowChart,
    Scale,
)
from sequela.report.formats import Row

_MOST_POINTS = 2000
# Many visits are exactly alike, and would hide each other without a little jitter.
_JITTER = 5


def coverage(domains: Sequence[Row]) -> Markup:
    legend = {"standard concept": BLUE, "readable name": SAND, "in a visit": GREY}
    chart = RowChart(
        "Shares of events mapped, named and in a visit",
        [row["domain"].replace("_", " ") for row in domains],
        Scale(0, 1),
        "Share of events",
        formats.percent,
        legend,
        row_height=40,
    )
    for y, row in zip(chart.rows, domains, strict=True):
        for offset, column, name in zip((-10, 0, 10), ("mapped", "named", "with_visit"), legend, strict=True):
            share = row[column] / row["events"]
            chart.bar(y + offset, 0, share, legend[name], f"{name}: {formats.percent(share)}", height=9)
    return chart.svg()


def common_events(events: Sequence[Row], per: str) -> Markup:
    colours = zip(("condition", "drug", "procedure", "mention"), COLOURS, strict=False)
    legend = {domain: colour for domain, colour in colours if any(row["domain"] == domain for row in events)}
    chart = RowChart(
        "The commonest events",
        [row["name"] for row in events],
        Scale(0, max(row["share"] for row in events)),
        f"Share of {per}s that have it",
        formats.tick_percent,
        legend,
    )
    for y, row in zip(chart.rows, events, strict=True):
        chart.bar(y, 0, row["share"], legend[row["domain"]], formats.fine_percent(row["share"]))
    return chart.svg()


def strata(points: Sequence[Row], chosen: int | None = None) -> Markup:
    """A sample of rows on a plane. With one stratum `chosen`, the others are grey."""
    width, height = (NARROW, 320) if chosen else (WIDE, 400)
    chart = Chart("A sample of rows, coloured by stratum", width, height)
    x, y = (
        Scale(min(row[axis] for row in points), max(row[axis] for row in points), start, end)
        for axis, start, end in (("x", 44, width - 20), ("y", height - 46, 44))
    )
    chart.path([(24, 28), (24, height - 26), (width, height - 26)], GREY)
    chart.text(width / 2, height - 10, "Direction in which strata differ most", "middle", QUIET)
    chart.text(-height / 2, 9, "Second direction", "middle", QUIET, transform="rotate(-90)")
    shown = [chosen] if chosen else sorted({row["stratum_id"] for row in points})
    chart.legend({str(stratum): _stratum_colour(stratum) for stratum in shown}, 24)
    jitter = random.Random(0)
    for row in sorted(points[:_MOST_POINTS], key=lambda row: row["stratum_id"] == chosen):
        colour = _stratum_colour(row["stratum_id"]) if row["stratum_id"] in shown else "#d5dbe0"
        chart.dot(jitter.gauss(x(row["x"]), _JITTER), jitter.gauss(y(row["y"]), _JITTER), colour, 2.3)
    return chart.svg()


def stratum_swatch(stratum_id: int) -> Markup:
    chart = Chart(f"The colour of stratum {stratum_id}", 12, 12)
    chart.dot(6, 6, _stratum_colour(stratum_id), 6)
    return chart.svg("swatch")


def _stratum_colour(stratum_id: int) -> str:
    return COLOURS[(stratum_id - 1) % len(COLOURS)]


def group_shares(groups: Sequence[Row], highest: float) -> Markup:
    """Each group's share with its interval, on an axis that ends at `highest`, against the reference's."""
    labels = [row["group"] for row in groups]
    title = "Share of patients, with its 95% interval"
    chart = RowChart(
        "Shares by group", labels, Scale(0, highest), title, formats.tick_percent, None, NARROW, 31
    )
    for y, row in zip(chart.rows, groups, strict=True):
        if row["is_reference"]:
            chart.rule(row["share"])
        colour, tip = RED if row["differs"] else BLUE, formats.fine_percent(row["share"])
        chart.interval(y, row["share"], row["share_lower"], row["share_upper"], colour, tip)
    return chart.svg()
