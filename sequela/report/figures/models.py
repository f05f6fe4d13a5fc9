"""Figures of the network, the credibility index, the forest and the checks on them."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

from markupsafe import Markup

from sequela.report import formats
from sequela.report.figures.svg import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    NARROW,
    QUIET,
    RED,
    ROW_HEIGHT,
    WIDE,
    Chart,
    PlaneChart,
    RowChart,
    Scale,
    ratio_scale,
)
from sequela.report.formats import Row

CREDIBILITY_BINS = 20
# A tenth of the scale with fewer predictions than this is mostly noise.
LEAST_PREDICTIONS = 20
_NODE_WIDTH, _NAME_WIDTH = 200, 210


def network(arcs: Sequence[Row], address: Callable[[int], str] | None = None) -> Markup:
    """Drugs on the left and diseases on the right, with arcs into the reactions between them."""
    names = {arc["reaction_concept_id"]: arc["reaction_name"] for arc in arcs}
    sides: dict[str, dict[int, list[Row]]] = {"drug": defaultdict(list), "disease": defaultdict(list)}
    for arc in arcs:
        sides[arc["parent_kind"]][arc["parent_concept_id"]].append(arc)
    height = 34 + max(34 * len(names), *(ROW_HEIGHT * len(side) for side in sides.values()))
    chart = Chart("The Bayesian network", WIDE, height)
    middle = WIDE / 2

    def spread(ids: Sequence[int]) -> dict[int, float]:
        return {each: 34 + (height - 34) * (place + 0.5) / len(ids) for place, each in enumerate(ids)}

    reaction_y = spread(list(names))
    chart.text(middle, 10, "Reactions", "middle", QUIET, font_weight=600)
    for kind, colour, sign, anchor in (("drug", RED, -1, "end"), ("disease", BLUE, 1, "start")):
        parents, x = sides[kind], middle + sign * (middle - _NAME_WIDTH - 14)
        chart.text(x + sign * 10, 10, f"{kind.capitalize()}s", anchor, QUIET, font_weight=600)
        # A parent stands near the mean height of its reactions, so that few arcs cross.
        level = {
            each: fmean(reaction_y[arc["reaction_concept_id"]] for arc in own)
            for each, own in parents.items()
        }
        for parent, y in spread(sorted(level, key=level.__getitem__)).items():
            for arc in parents[parent]:
                target = middle + sign * _NODE_WIDTH / 2, reaction_y[arc["reaction_concept_id"]]
                _draw_arc(chart, arc, (x, y), target, colour)
            chart.dot(x, y, colour)
            chart.label(x + sign * 10, y, parents[parent][0]["parent_name"], _NAME_WIDTH, anchor)
    for reaction, y in reaction_y.items():
        chart.box(
            middle - _NODE_WIDTH / 2, middle + _NODE_WIDTH / 2, y - 13, 26, "#f3f5f7", stroke=GREY, rx=5
        )
        chart.label(
            middle, y, names[reaction], _NODE_WIDTH - 14, "middle", href=address and address(reaction)
        )
    return chart.svg()


def _draw_arc(
    chart: Chart, arc: Row, start: tuple[float, float], end: tuple[float, float], colour: str
) -> None:
    (x1, y1), (x2, y2) = start, end
    bend, neck = (x1 + x2) / 2, x2 - math.copysign(8, x2 - x1)
    chart.add(
        "path",
        d=f"M{x1:.1f},{y1:.1f} C{bend:.1f},{y1:.1f} {bend:.1f},{y2:.1f} {neck:.1f},{y2:.1f}",
        fill="none",
        stroke=colour,
        stroke_width=0.5 + 1.5 * arc["strength"],
        stroke_opacity=0.75,
        stroke_dasharray=None if arc["in_network"] else "4 4",
        tip=f"{arc['parent_name']} → {arc['reaction_name']}: strength {arc['strength']:.2f}",
    )
    chart.add("path", d=f"M{x2:.1f},{y2:.1f} L{neck:.1f},{y2 - 4:.1f} v8 z", fill=colour)


def credibility(bins: Sequence[Row], low_zone_limit: float | None) -> Markup:
    chart = PlaneChart(
        "Cases by credibility index",
        Scale(0, 1),
        Scale(0, 1.05 * max(row["cases"] for row in bins)),
        ("Credibility index", "Cases"),
        (formats.number, formats.count),
        {"cases": BLUE} | ({} if low_zone_limit is None else {"lower quartile": RED}),
    )
    for row in bins:
        left, right = row["bin"] / CREDIBILITY_BINS, (row["bin"] + 1) / CREDIBILITY_BINS
        tip = f"{left:.2f} to {right:.2f}: {formats.counted(row['cases'], 'case')}"
        chart.column(left, right, 0, row["cases"], BLUE, tip)
    if low_zone_limit is not None:
        x = chart.x(low_zone_limit)
        chart.line(x, chart.y.start, x, chart.y.end, RED, stroke_width=2, stroke_dasharray="5 3")
    return chart.svg()


def mean_shap(features: Sequence[Row]) -> Markup:
    labels = [formats.feature_name(row["feature"]) for row in features]
    scale = Scale(0, max(row["mean_absolute_shap"] for row in features))
    chart = RowChart("Features by SHAP value", labels, scale, "Mean size of the SHAP value", width=NARROW)
    for y, row in zip(chart.rows, features, strict=True):
        chart.bar(y, 0, row["mean_absolute_shap"], BLUE, formats.number(row["mean_absolute_shap"]))
    return chart.svg()


def case_shap(features: Sequence[Row]) -> Markup:
    """How each feature moved the forest's probability for one case."""
    reach = max(abs(row["shap"]) for row in features)
    chart = RowChart(
        "This case's SHAP values",
        [_feature_with_value(row) for row in features],
        Scale(-reach, reach),
        "Change in the forest's probability",
        legend={"raises it": RED, "lowers it": BLUE},
        width=NARROW,
    )
    for y, row in zip(chart.rows, features, strict=True):
        chart.bar(y, 0, row["shap"], RED if row["shap"] > 0 else BLUE, f"{row['shap']:+.3f}")
    chart.rule(0)
    return chart.svg()


def _feature_with_value(row: Row) -> str:
    name, value = formats.feature_name(row["feature"]), row["feature_value"]
    if value is None:
        return name
    if row["feature"].startswith("takes ") or row["feature"] in ("female", "temporal"):
        return f"{name}: {({0: 'no', 1: 'yes'}).get(value, 'unknown')}"
    return f"{name}: {formats.number(round(value, 2))}"


def confusion(cells: Sequence[Row]) -> Markup:
    """One model's matrix. A cell's shade is its share of the row."""
    totals: Counter[str] = Counter()
    for cell in cells:
        totals[cell["actual"]] += cell["episodes"]
    names = sorted(totals, key=lambda name: (-totals[name], name))
    place = {name: number for number, name in enumerate(names)}
    left, top, size = 220, 150, min(580 / len(names), 44)
    row_height = min(size, 26)
    chart = Chart("Confusion matrix", WIDE, top + row_height * len(names) + 4)
    chart.text(left - 8, top - 32, "Picked by the model →", "end", QUIET)
    chart.text(left - 8, top - 12, "Recorded ↓", "end", QUIET)
    for name, number in place.items():
        x = left + size * (number + 0.5)
        chart.label(left - 8, top + row_height * (number + 0.5), name, left - 12)
        chart.label(x, top - 10, name, 160, "start", transform=f"rotate(-55 {x:.1f} {top - 10})")
    chart.box(left, left + size * len(names), top, row_height * len(names), "#f6f8fa")
    for cell in cells:
        if cell["episodes"]:
            share = cell["episodes"] / totals[cell["actual"]]
            x, y = left + size * place[cell["predicted"]], top + row_height * place[cell["actual"]]
            tip = "Recorded {actual}, picked {predicted}: {episodes:,}".format_map(cell)
            outline = INK if cell["actual"] == cell["predicted"] else None
            chart.box(x, x + size, y, row_height, BLUE, fill_opacity=share**0.6, stroke=outline, tip=tip)
            colour, font_size = "#fff" if share > 0.7 else INK, min(size / 2, 12)
            middle = x + size / 2, y + row_height / 2
            chart.text(*middle, str(cell["episodes"]), "middle", colour, font_size=font_size, tip=tip)
    return chart.svg()


def calibration(tenths: Sequence[Row]) -> Markup:
    legend = dict(zip(sorted({row["model"] for row in tenths}), COLOURS, strict=False))
    titles, forms = ("Probability given", "Share that came true"), (formats.percent, formats.percent)
    chart = PlaneChart(
        "Calibration of the forests", Scale(0, 1), Scale(0, 1), titles, forms, legend, (NARROW, 360)
    )
    chart.line(chart.x(0), chart.y(0), chart.x(1), chart.y(1), QUIET, stroke_dasharray="4 4")
    for model, colour in legend.items():
        own = [row for row in tenths if row["model"] == model and row["predictions"] >= LEAST_PREDICTIONS]
        points = [(chart.x(row["predicted"]), chart.y(row["observed"])) for row in own]
        chart.path(points, colour, stroke_width=1.5)
        for point, row in zip(points, own, strict=True):
            chart.dot(
                *point, colour, 3.5, tip=f"{model}: {formats.counted(row['predictions'], 'prediction')}"
            )
    return chart.svg()


def controls(pairs: Sequence[Row]) -> Markup:
    """The rate ratios of harmless pairs, which should close in on 1 as their cases grow in number."""
    chart = PlaneChart(
        "Rate ratios of the negative controls",
        ratio_scale([0.5, 2, *(row["rate_ratio"] for row in pairs)]),
        Scale(0, 1.05 * max(1, *(row["expected"] for row in pairs))),
        ("Rate ratio; 1 is no effect", "Episodes expected"),
        (formats.number, formats.count),
        {"interval holds 1": BLUE, "interval misses 1": RED},
    )
    chart.line(chart.x(1), chart.y.start, chart.x(1), chart.y.end, QUIET)
    for row in pairs:
        tip = f"{row['drug_name']} → {row['reaction_name']}: {formats.number(row['rate_ratio'])}"
        colour = BLUE if row["holds_one"] else RED
        chart.dot(chart.x(row["rate_ratio"]), chart.y(row["expected"]), colour, fill_opacity=0.75, tip=tip)
    return chart.svg()
