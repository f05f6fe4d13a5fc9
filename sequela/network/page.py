"""The page of a synthesis, with its forest plots. It loads nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd
from markupsafe import Markup

from dst.adr.synthesis.fusion import INSEPARABLE
from dst.adr.synthesis.sites import PAIR
from sequela.report.figures.svg import BLUE, NARROW, QUIET, WINE, RowChart, Scale, ratio_scale, text_width
from sequela.report.formats import Row, has_own_ratio, number, sentence_case
from sequela.report.page import load_templates

if TYPE_CHECKING:
    from sequela.network.synthesis import Synthesis

MOST_ROWS, MOST_PLOTS, MOST_OTHERS = 300, 40, 10
# Conflict from which the sites are said to disagree.
DISAGREEMENT = 0.8
_RATIO = ("rate_ratio", "rate_ratio_lower", "rate_ratio_upper")
_EFFECT = ("estimate", "lower", "upper")


class Interval(NamedTuple):
    label: str
    estimate: float
    lower: float
    upper: float

    @property
    def in_words(self) -> str:
        return f"{number(self.estimate)} ({number(self.lower)} to {number(self.upper)})"


def render_synthesis(result: Synthesis) -> str:
    pairs = result.signals
    is_signal = pairs["is_signal"].astype(bool)
    signals, others, disputed = _rows(pairs[is_signal][:MOST_ROWS]), [], []
    if len(pairs):
        # The ratio of a confounded pair may be its rival's, so it is neither printed nor drawn.
        is_confounded = pairs["reason"] == INSEPARABLE
        rest = pairs.assign(inseparable_from=is_confounded)[~is_signal & pairs["rate_ratio"].notna()]
        others = _rows(rest[:MOST_OTHERS])
        in_conflict = pairs[~is_confounded & (pairs["site_conflict"] >= DISAGREEMENT)]
        disputed = _rows(in_conflict.nlargest(MOST_OTHERS, "site_conflict"))
    # Those on no leaflet are the news, so they are drawn first.
    drawn = sorted(signals, key=lambda row: row["listed"])[:MOST_PLOTS] or list(filter(has_own_ratio, others))
    for row in (*drawn, *disputed):
        row["forest"] = _forest_of(row, result.site_ratios, PAIR, _RATIO, "rate ratio")
    effects = _rows(result.effects[:MOST_ROWS])
    for row in effects[:MOST_PLOTS]:
        row["forest"] = _forest_of(
            row, result.site_effects, ["step_number", "term", "measure"], _EFFECT, row["measure"]
        )
    return (
        load_templates("sequela.network")
        .get_template("synthesis.html")
        .render(
            result=result,
            sites=_rows(result.sites),
            signal_count=int(is_signal.sum()),
            unlisted_count=int((is_signal & ~pairs["listed"]).sum())
            if len(pairs) and pairs["listed"].any()
            else None,
            signals=signals,
            others=others,
            disputed=disputed,
            drawn=drawn,
            effects=effects,
            disagreement=DISAGREEMENT,
        )
    )


def _rows(frame: pd.DataFrame) -> list[Row]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _forest_of(
    pooled: Row, by_site: pd.DataFrame, keys: Sequence[str], ends: Sequence[str], measure: str
) -> Markup:
    own = by_site[(by_site[keys] == [pooled[key] for key in keys]).all(axis=1)]
    sites = [Interval(*row) for row in own[["site", *ends]].itertuples(index=False)]
    return forest(sites, Interval("Pooled", *(pooled[end] for end in ends)), measure)


def forest(sites: Sequence[Interval], pooled: Interval, measure: str) -> Markup:
    """A line for each site, and a diamond for the pooled estimate."""
    rows, is_ratio = [*sites, pooled], measure.endswith(" ratio")
    ends = [end for row in rows for end in (row.lower, row.upper)]
    no_effect = 1 if is_ratio else 0
    scale = Scale(min(no_effect, *ends), max(no_effect, *ends))
    if is_ratio and scale.high > 2 * scale.low:
        scale = ratio_scale(ends)
    title = f"{sentence_case(measure)}, with its 95% interval"
    room = max(text_width(row.in_words) for row in rows)
    chart = RowChart(
        title, [row.label for row in rows], scale, title, width=max(NARROW - room, 250), row_height=21
    )
    chart.width += room - 12
    chart.rule(no_effect)
    for y, row in zip(chart.rows, rows, strict=True):
        chart.text(chart.width - 2, y, row.in_words, "end", WINE if row is pooled else QUIET, font_size=12)
        if row is not pooled:
            chart.interval(y, row.estimate, row.lower, row.upper, BLUE, row.in_words)
    y, (centre, left, right) = chart.rows[-1], map(chart.x, pooled[1:])
    corners = ((left, y), (centre, y - 7), (right, y), (centre, y + 7))
    chart.add(
        "polygon", points=" ".join(f"{x:.1f},{y:.1f}" for x, y in corners), fill=WINE, tip=pooled.in_words
    )
    return chart.svg("chart narrow")
