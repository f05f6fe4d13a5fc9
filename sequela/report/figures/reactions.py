"""Figures of signals and cases."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from markupsafe import Markup

from sequela.report import formats
from sequela.report.figures.svg import (
    BLUE,
    BLUSH,
    GREY,
    INK,
    NARROW,
    QUIET,
    RED,
    RULE,
    WINE,
    Chart,
    PlaneChart,
    RowChart,
    Scale,
    fitted,
    ratio_scale,
)
from sequela.report.formats import Row

_METHODS = {
    "sccs": "Case series (SCCS)",
    "sccs_matched": "SCCS, same window",
    "scc": "Self-controlled cohort",
    "ror": "Reporting odds ratio",
}
_ONSET_BARS, _LEAST_ONSET_DAYS, _ONSET_COVERAGE = 30, 30, 0.9
_BAR_WIDTH = 140


def support(row: Row) -> Markup:
    """A bar, solid up to the belief and pale up to the plausibility, with a mark at the probability."""
    words = ", ".join(
        f"{key} {formats.chance(row[key])}" for key in ("belief", "probability", "plausibility")
    )
    chart, x = Chart(words, _BAR_WIDTH, 16), Scale(0, 1, 1, _BAR_WIDTH - 1)
    for end, colour in ((1, RULE), (row["plausibility"], BLUSH), (row["belief"], RED)):
        chart.box(x(0), x(end), 3, 10, colour, tip=words)
    chart.box(x(row["probability"]) - 1, x(row["probability"]) + 1, 0, 16, INK)
    return chart.svg("bar")


def meter(share: float, colour: str = BLUE) -> Markup:
    chart = Chart(formats.percent(share), _BAR_WIDTH, 16)
    chart.box(0, _BAR_WIDTH, 3, 10, RULE)
    chart.box(0, share * _BAR_WIDTH, 3, 10, colour)
    return chart.svg("bar")


def masses(sources: Sequence[Row]) -> Markup:
    """What each source commits for a cause and against it, and what it leaves open."""
    legend = {"for": RED, "left open": RULE, "against": BLUE}
    # Each part's words, the least share with room for them, and their colour. A bare share reads as support.
    captions = ("{}", 0.12, INK), ("{} left open", 0.4, INK), ("{} against", 0.35, "#fff")
    labels, title = [formats.source_name(row["source"]) for row in sources], "Share of the evidence (mass)"
    chart = RowChart(
        "Each source's mass", labels, Scale(0, 1), title, formats.percent, legend, NARROW, row_height=28
    )
    for y, row in zip(chart.rows, sources, strict=True):
        shares = row["m_causes"], row["m_unknown"], row["m_not"]
        chart.stack(y, shares, legend, formats.chance)
        for share, end, (words, least, colour) in zip(shares, accumulate(shares), captions, strict=True):
            if share > least:
                caption = words.format(formats.chance(share))
                chart.text(chart.x(end - share / 2), y, caption, "middle", colour, font_weight=600)
    return chart.svg()


def rate_ratios(pairs: Sequence[Row]) -> Markup:
    labels = [f"{fitted(row['drug_name'], 180)} → {row['reaction_name']}" for row in pairs]
    scale = ratio_scale(row[f"rate_ratio_{end}"] for row in pairs for end in ("lower", "upper"))
    title = "Rate ratio with its 95% interval; 1 is no effect"
    chart = RowChart("Rate ratios", labels, scale, title, legend={"signal": RED, "not a signal": QUIET})
    chart.rule(1)
    for y, row in zip(chart.rows, pairs, strict=True):
        _draw_ratio(chart, y, row, "rate_ratio", RED if row["is_signal"] else QUIET)
    return chart.svg()


def baselines(pair: Row) -> Markup:
    """The pair's rate ratio beside the standard methods' estimates."""
    rows = [(_METHODS[row["method"]], row, "estimate", QUIET) for row in pair["baselines"]]
    if formats.has_own_ratio(pair):
        rows.insert(0, ("Sequela", pair, "rate_ratio", RED))
    scale = ratio_scale(row[f"{key}{end}"] for _, row, key, _ in rows for end in ("", "_lower", "_upper"))
    labels, title = [label for label, *_ in rows], "Ratio with its 95% interval; 1 is no effect"
    chart = RowChart("Estimates by method", labels, scale, title, width=NARROW, row_height=38)
    chart.rule(1)
    for y, (_, row, key, colour) in zip(chart.rows, rows, strict=True):
        _draw_ratio(chart, y, row, key, colour)
        chart.text(chart.x(row[key]), y - 13, formats.times(row[key]), "middle", font_size=12)
    return chart.svg()


def _draw_ratio(chart: RowChart, y: float, row: Row, key: str, colour: str) -> None:
    estimate, lower, upper = (row[f"{key}{end}"] for end in ("", "_lower", "_upper"))
    tip = "{} ({} to {})".format(*map(formats.times, (estimate, lower, upper)))
    chart.interval(y, estimate, lower or 0, math.inf if upper is None else upper, colour, tip)


def causes(reactions: Sequence[Row]) -> Markup:
    legend = {"drugs with a signal": RED, "other drugs": BLUSH, "disease": BLUE, "something else": GREY}
    chart = RowChart(
        "Episodes of each reaction, by cause",
        [row["reaction_name"] for row in reactions],
        Scale(0, max(row["episodes"] for row in reactions)),
        "Episodes, shared out by the probability of each cause",
        formats.count,
        legend,
    )
    for y, row in zip(chart.rows, reactions, strict=True):
        chart.stack(
            y, (row["signals"], row["other_drugs"], row["disease"], row["other"]), legend, formats.count
        )
    return chart.svg()


def onset(days: Sequence[Row], pair: Row) -> Markup:
    """A pair's cases by the days since the course or cycle began. `days` is in order, and may have a tail."""
    enough = _ONSET_COVERAGE * sum(row["cases"] for row in days)
    running = zip(days, accumulate(row["cases"] for row in days), strict=True)
    reach = next(row["day"] for row, so_far in running if so_far >= enough)
    step = math.ceil(max(reach + 1, _LEAST_ONSET_DAYS) / _ONSET_BARS)
    cases: dict[int, float] = defaultdict(float)
    caused: dict[int, float] = defaultdict(float)
    for row in days:
        cases[row["day"] // step] += row["cases"]
        caused[row["day"] // step] += row["caused"]
    shown = [bar for bar in cases if bar < _ONSET_BARS]
    later = sum(cases.values()) - sum(cases[bar] for bar in shown)

    has_window = pair["onset_start_day"] is not None
    chart = PlaneChart(
        "Cases by day of onset",
        Scale(0, step * _ONSET_BARS),
        Scale(0, 1.1 * max(cases[bar] for bar in shown)),
        ("Day of the course or cycle" + (f" ({formats.count(later)} came later)" if later else ""), "Cases"),
        (formats.count, formats.count),
        {"due to the drug": RED, "other causes": GREY} | ({"onset window": WINE} if has_window else {}),
        (NARROW, 260),
    )
    for bar in shown:
        left, right = bar * step, (bar + 1) * step
        tip = f"From day {left}: {formats.counted(cases[bar], 'case')}, {caused[bar]:.1f} due to the drug"
        chart.column(left, right, 0, caused[bar], RED, tip)
        chart.column(left, right, caused[bar], cases[bar], GREY, tip)
    if has_window:
        last = math.inf if pair["onset_end_day"] is None else pair["onset_end_day"] + 1
        chart.box(chart.x(pair["onset_start_day"]), chart.x(last), chart.y.end - 4, 4, WINE)
    return chart.svg()
