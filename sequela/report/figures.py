"""The report's plots. Each takes rows from `queries` and returns SVG."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Sequence
from functools import wraps

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analytics.pl.canvas import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    RED,
    SAND,
    label_rows,
    legend_above,
    legend_beside,
    plain_log_axis,
    rows_height,
    shorten,
    styled,
)
from sequela.report.queries import Row

WIDTH_INCHES = 9.0


def _svg(draw: Callable[[Axes, Sequence[Row]], None]) -> Callable[[Sequence[Row]], str]:
    @wraps(draw)
    @styled
    def render(rows: Sequence[Row]) -> str:
        with warnings.catch_warnings():
            # The browser draws the text, with its own fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = Figure(figsize=(WIDTH_INCHES, 4.2), layout="constrained")
            draw(figure.subplots(), rows)
            text = io.StringIO()
            figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue()

    return render


def _label_rows(axes: Axes, labels: Sequence[str], inches_per_row: float = 0.24) -> np.ndarray:
    axes.figure.set_size_inches(WIDTH_INCHES, rows_height(len(labels), inches_per_row))  # type: ignore[union-attr]
    return label_rows(axes, labels)


@_svg
def coverage(axes: Axes, rows: Sequence[Row]) -> None:
    positions = _label_rows(axes, [row["domain"].replace("_", " ") for row in rows], 0.42)
    bars = (
        ("mapped", "standard concept", BLUE),
        ("named", "readable name", SAND),
        ("with_visit", "in a visit", GREY),
    )
    for offset, (column, label, colour) in zip((-0.26, 0, 0.26), bars, strict=True):
        axes.barh(
            positions + offset, [row[column] / row["events"] for row in rows], 0.25, color=colour, label=label
        )
    axes.set(xlim=(0, 1), xlabel="Share of events")
    axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    legend_above(axes)


@_svg
def common_events(axes: Axes, rows: Sequence[Row]) -> None:
    positions = _label_rows(axes, [row["name"] for row in rows])
    for domain, colour in zip(("condition", "drug", "procedure", "mention"), COLOURS, strict=False):
        if chosen := [place for place, row in enumerate(rows) if row["domain"] == domain]:
            axes.barh(
                positions[chosen], [rows[place]["share"] for place in chosen], color=colour, label=domain
            )
    axes.set_xlabel("Share of rows that have it")
    axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    legend_above(axes)


@_svg
def strata(axes: Axes, rows: Sequence[Row]) -> None:
    ids, x, y = (np.array([row[column] for row in rows]) for column in ("stratum_id", "x", "y"))
    # Many visits are exactly alike, and would hide each other without a little jitter.
    x, y = (x, y) + np.random.default_rng(0).normal(0, 0.012, (2, len(ids))) * [[np.ptp(x)], [np.ptp(y) or 1]]
    for stratum in np.unique(ids):
        chosen = ids == stratum
        axes.scatter(
            x[chosen],
            y[chosen],
            s=9,
            color=stratum_colour(stratum),
            alpha=0.7,
            linewidths=0,
            label=str(stratum),
        )
    legend_beside(axes, title="Stratum", markerscale=2.5)
    axes.set(xticks=[], yticks=[], xlabel="Direction in which strata differ most", ylabel="Next direction")


def stratum_colour(stratum_id: int) -> str:
    return COLOURS[(stratum_id - 1) % len(COLOURS)]


@_svg
def rate_ratios(axes: Axes, rows: Sequence[Row]) -> None:
    names = ((shorten(row["drug_name"], 26), row["reaction_name"]) for row in rows)
    positions = _label_rows(axes, [" → ".join(pair) for pair in names])
    for is_signal, label, colour in ((True, "signal", RED), (False, "not a signal", "#888888")):
        if chosen := [place for place, row in enumerate(rows) if row["is_signal"] == is_signal]:
            estimate, lower, upper = (
                [rows[place][f"rate_ratio{end}"] for place in chosen] for end in ("", "_lower", "_upper")
            )
            axes.hlines(positions[chosen], lower, upper, color=colour)
            axes.plot(estimate, positions[chosen], "o", color=colour, markersize=5, label=label)
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.set(xscale="log", xlabel="Rate ratio with its 95% interval; 1 is no effect")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high / low < 1000 else (1,)))
    plain_log_axis(axes.xaxis)
    legend_above(axes)


@_svg
def causes(axes: Axes, rows: Sequence[Row]) -> None:
    positions = _label_rows(axes, [row["reaction_name"] for row in rows])
    left = np.zeros(len(rows))
    for column, label, colour in (
        ("drugs", "drugs", RED),
        ("disease", "disease", BLUE),
        ("other", "something else", GREY),
    ):
        widths = np.array([row[column] for row in rows])
        axes.barh(positions, widths, left=left, color=colour, label=label)
        left += widths
    axes.set_xlabel("Episodes, shared out by the probability of each cause")
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    legend_above(axes)
