"""The report's plots. Each takes rows from `queries` and returns SVG."""

from __future__ import annotations

import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from functools import wraps

import numpy as np
from matplotlib import rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sequela.report.queries import Row

# Paul Tol's colours, which stay apart under colour blindness.
BLUE, RED, SAND, GREY = "#4477aa", "#cc6677", "#ddcc77", "#bbbbbb"
STRATUM_COLOURS = (
    BLUE, RED, "#117733", SAND, "#88ccee", "#aa4499", "#44aa99", "#999933", "#332288", "#882255", GREY,
)  # fmt: skip

WIDTH_INCHES = 9.0
LABEL_CHARACTERS = 56
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#888888",
    "axes.axisbelow": True,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "sequela",
    # Concept names are users' text, and may hold dollar signs.
    "text.parse_math": False,
}


def _svg(draw: Callable[[Axes, Sequence[Row]], None]) -> Callable[[Sequence[Row]], str]:
    @wraps(draw)
    def render(rows: Sequence[Row]) -> str:
        with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
            # The browser draws the text, with its own fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = Figure(figsize=(WIDTH_INCHES, 4.2), layout="constrained")
            draw(figure.subplots(), rows)
            text = io.StringIO()
            figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        return text.getvalue()

    return render


def _label_rows(axes: Axes, labels: Sequence[str], inches_per_row: float = 0.24) -> np.ndarray:
    """Lay out one labelled row per item, top to bottom, and return their positions."""
    axes.figure.set_size_inches(WIDTH_INCHES, 0.9 + inches_per_row * len(labels))  # type: ignore[union-attr]
    positions = np.arange(len(labels))
    axes.set_yticks(
        positions, [textwrap.shorten(label, LABEL_CHARACTERS, placeholder="…") for label in labels]
    )
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color="#eeeeee")
    return positions


def _legend_above(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0.1)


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
    _legend_above(axes)


@_svg
def common_events(axes: Axes, rows: Sequence[Row]) -> None:
    positions = _label_rows(axes, [row["name"] for row in rows])
    for domain, colour in zip(("condition", "drug", "procedure", "mention"), STRATUM_COLOURS, strict=False):
        if chosen := [place for place, row in enumerate(rows) if row["domain"] == domain]:
            axes.barh(
                positions[chosen], [rows[place]["share"] for place in chosen], color=colour, label=domain
            )
    axes.set_xlabel("Share of rows that have it")
    axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    _legend_above(axes)


@_svg
def strata(axes: Axes, rows: Sequence[Row]) -> None:
    ids, x, y = (np.array([row[column] for row in rows]) for column in ("stratum_id", "x", "y"))
    # Many visits are exactly alike, and would hide each other without a little jitter.
    x, y = (x, y) + np.random.default_rng(0).normal(0, 0.012, (2, len(ids))) * [[np.ptp(x)], [np.ptp(y) or 1]]
    axes.scatter(x, y, s=9, c=[stratum_colour(each) for each in ids], alpha=0.6, linewidths=0)
    for stratum in np.unique(ids):
        centre = float(np.median(x[ids == stratum])), float(np.median(y[ids == stratum]))
        ring = {
            "boxstyle": "circle",
            "facecolor": "white",
            "edgecolor": stratum_colour(stratum),
            "linewidth": 2,
        }
        axes.annotate(str(stratum), centre, ha="center", va="center", weight="bold", bbox=ring)
    axes.set(xticks=[], yticks=[], xlabel="Direction in which strata differ most", ylabel="Next direction")


def stratum_colour(stratum_id: int) -> str:
    return STRATUM_COLOURS[(stratum_id - 1) % len(STRATUM_COLOURS)]


@_svg
def rate_ratios(axes: Axes, rows: Sequence[Row]) -> None:
    names = ((textwrap.shorten(row["drug_name"], 26, placeholder="…"), row["reaction_name"]) for row in rows)
    positions = _label_rows(axes, [" → ".join(pair) for pair in names])
    for is_signal, label, colour in ((True, "signal", RED), (False, "not a signal", "#888888")):
        if chosen := [place for place, row in enumerate(rows) if row["is_signal"] == is_signal]:
            estimate, lower, upper = (
                [rows[place][f"rate_ratio{end}"] for place in chosen] for end in ("", "_lower", "_upper")
            )
            axes.hlines(positions[chosen], lower, upper, color=colour)
            axes.plot(estimate, positions[chosen], "o", color=colour, markersize=5, label=label)
    axes.axvline(1, color="#444444", linewidth=0.8)
    axes.set(xscale="log", xlabel="Rate ratio with its 95% interval; 1 is no effect")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high / low < 1000 else (1,)))
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:,g}")
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    _legend_above(axes)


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
    _legend_above(axes)
