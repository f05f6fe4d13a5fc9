"""Draws a patient's chart as rows over one axis of days."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from datetime import date
from operator import itemgetter
from typing import Any

from markupsafe import Markup

from omop_adapter.terms.lab_kinds import lab_names
from omop_adapter.write_back.findings import LEAST_PROBABILITY
from sequela.report import formats
from sequela.report.figures.svg import BLUE, BLUSH, GREY, INK, QUIET, RED, SAND, WINE, Chart, Scale
from sequela.report.formats import Row
from sequela.server.dashboard.chart import PatientChart

_WIDTH, _LEFT, _RIGHT, _TOP = 960, 235, 868, 26
_ROW, _LAB_ROW, _HEADING = 21, 36, 27
_USUAL_ROWS = {"Drugs": 14, "Reactions": 10, "Diagnoses": 6, "Labs": 6, "Procedures": 4}
_MOST_ROWS = 150
_MOST_TICKS = 8
# From this probability a drug counts as a suspect.
_NOTABLE = 0.2
_RANGE_COLOUR = "#dfeee2"

Lane = list[Row]


@dataclass(frozen=True)
class Timeline:
    svg: Markup
    rows_left_out: int


def timeline(chart: PatientChart, case: Row | None = None, every_row: bool = False) -> Timeline | None:
    """With a `case`, what bears on it comes first and its day is marked. None if there is nothing to draw."""
    days = [fact[end] for fact in chart.facts for end in ("start_date", "end_date")]
    days += [episode["event_date"] for episode in chart.episodes]
    if not days:
        return None
    first = min(days) if chart.window.first == date.min else chart.window.first
    last = max(days) if chart.window.last == date.max else chart.window.last
    suspects = {row["drug_concept_id"] for row in chart.episodes if (row["probability"] or 0) >= _NOTABLE}
    drawing = _Drawing(first, last, case, suspects)
    # A record that is drawn as a reaction is not drawn again as a diagnosis.
    reactions = {episode["reaction_concept_id"] for episode in chart.episodes}
    diagnoses = [fact for fact in chart.of_kind("condition") if fact["concept_id"] not in reactions]
    by_name = itemgetter("name")
    groups = (
        ("Reactions", _lanes(chart.episodes, itemgetter("reaction_concept_id")), drawing.reactions),
        ("Drugs", _lanes(chart.of_kind("drug"), by_name), drawing.drugs),
        ("Labs", _lanes(chart.of_kind("measurement"), itemgetter("name", "unit")), drawing.labs),
        ("Diagnoses", _lanes(diagnoses, by_name), drawing.others),
        ("Procedures", _lanes(chart.of_kind("procedure"), by_name), drawing.others),
    )
    left_out = 0
    for heading, lanes, draw in groups:
        shown = sorted(lanes, key=drawing.importance)[: _MOST_ROWS if every_row else _USUAL_ROWS[heading]]
        left_out += len(lanes) - len(shown)
        drawing.group(heading, sorted(shown, key=lambda lane: _day_of(lane[0])), draw, len(lanes))
    care = [lane for kind in ("stay", "note") if (lane := chart.of_kind(kind))]
    drawing.group("Care", care, drawing.care, len(care))
    return Timeline(drawing.finish(), left_out)


def _lanes(rows: Iterable[Row], key: Callable[[Row], Hashable]) -> list[Lane]:
    lanes: dict[Hashable, Lane] = defaultdict(list)
    for row in rows:
        lanes[key(row)].append(row)
    return list(lanes.values())


def _day_of(row: Row) -> date:
    return row.get("event_date") or row["start_date"]


def _is_out_of_range(result: Row) -> bool:
    low, high = result["range_low"], result["range_high"]
    return (low is not None and result["value"] < low) or (high is not None and result["value"] > high)


def _span(fact: Row) -> str:
    return " to ".join(map(formats.day, dict.fromkeys((fact["start_date"], fact["end_date"]))))


class _Drawing:
    """A chart that grows downwards, a lane at a time."""

    def __init__(self, first: date, last: date, case: Row | None, suspects: set[int]) -> None:
        self.first, self.last, self.case, self.suspects = first, last, case or {}, suspects
        self.days = Scale(first.toordinal(), last.toordinal() + 1, _LEFT, _RIGHT)
        self.chart = Chart("The patient's timeline", _WIDTH, _TOP)
        self.known_labs = lab_names()

    def x(self, day: date, part: float = 0.5) -> float:
        return self.days(day.toordinal() + part)

    def importance(self, lane: Lane) -> tuple[Any, ...]:
        """Lower for the lanes to keep when there are too many."""
        case, first = self.case, lane[0]
        if first.get("kind") == "measurement":
            is_known = first["concept_id"] in self.known_labs
            return not self.is_subject(lane), not is_known, -sum(map(_is_out_of_range, lane)), -len(lane)
        if not case and "episode_id" in first:
            return -max(row["probability"] or 0 for row in lane), -len(lane)
        if not case:
            return first["concept_id"] not in self.suspects, -len(lane)
        is_rival = first.get("concept_id") in {rival["drug_concept_id"] for rival in case["rivals"][:5]}
        nearness = min(abs(_day_of(row) - case["event_date"]) for row in lane)
        return not self.is_subject(lane), not is_rival, nearness

    def is_subject(self, lane: Lane) -> bool:
        """Whether the lane holds the case's reaction, its drug, its rival disease or its lab test."""
        case, first = self.case, lane[0]
        if not case:
            return False
        match first.get("kind"):
            case "drug":
                # A product that is newer than the model has a lane of its own, under its recorded name.
                products = (row["record_id"] for row in lane if row["name"] == row["recorded_as"])
                return first["concept_id"] == case["drug_concept_id"] or case["drug_exposure_id"] in products
            case "measurement":
                tests = case["source_test_id"], case["lab_concept_id"] if case["temporal"] else None
                return any(test and test == first["concept_id"] for test in tests)
            case "condition" | "procedure":
                return first["concept_id"] == case["disease_concept_id"]
            case None:
                return first["reaction_concept_id"] == case["reaction_concept_id"]
        return False

    def group(self, heading: str, lanes: list[Lane], draw: Callable[[Lane], None], total: int) -> None:
        if lanes:
            top = self.chart.height
            self.chart.line(0, top + 3, _WIDTH, top + 3, GREY)
            counts = "" if total == len(lanes) else f" ({len(lanes)} of {total})"
            self.chart.text(0, top + 17, heading + counts, fill=QUIET, font_weight=600)
            if heading == "Labs":
                self.chart.text(_WIDTH, top + 17, "lowest to highest", "end", QUIET, font_size=12)
            self.chart.height += _HEADING
        for lane in lanes:
            draw(lane)

    def reactions(self, lane: Lane) -> None:
        y = self._lane(lane[0]["reaction_name"], lane)
        for episode in lane:
            probability, link = episode["probability"] or 0, None
            tip = f"{episode['reaction_name']}, {formats.day(episode['event_date'])}"
            if episode["precision"] != "day":
                tip += f" (dated only to its {episode['precision']})"
            if episode["drug_name"]:
                tip += f": {episode['drug_name']} {formats.chance(probability)}"
                link = f"/cases/{episode['episode_id']}/{episode['drug_concept_id']}"
            fill = WINE if probability >= LEAST_PROBABILITY else BLUSH if probability >= _NOTABLE else "#fff"
            dashes = None if episode["precision"] == "day" else "2 2"
            x = self.x(episode["event_date"])
            self.chart.dot(x, y, fill, 6, stroke=WINE, stroke_dasharray=dashes, tip=tip, href=link)

    def drugs(self, lane: Lane) -> None:
        self._bars(lane[0]["name"], lane, RED if self.is_subject(lane) else BLUE)

    def others(self, lane: Lane) -> None:
        self._bars(lane[0]["name"], lane, QUIET)

    def care(self, lane: Lane) -> None:
        is_stay = lane[0]["kind"] == "stay"
        self._bars("In hospital" if is_stay else "Notes", lane, SAND if is_stay else QUIET)

    def labs(self, lane: Lane) -> None:
        y, unit = self._lane(lane[0]["name"], lane, _LAB_ROW), lane[0]["unit"] or ""
        values = [result["value"] for result in lane]
        low, high = lane[-1]["range_low"], lane[-1]["range_high"]
        known = [*values, *(limit for limit in (low, high) if limit is not None)]
        level = Scale(min(known), max(known), y + 13, y - 13)
        if low is not None and high is not None:
            self.chart.box(_LEFT, _RIGHT, level(high), abs(level(low) - level(high)), _RANGE_COLOUR)
        points = [(self.x(result["start_date"]), level(result["value"])) for result in lane]
        self.chart.path(points, GREY)
        for point, result in zip(points, lane, strict=True):
            tip = f"{formats.number(result['value'])} {unit}, {formats.day(result['start_date'])}"
            is_out = _is_out_of_range(result)
            self.chart.dot(*point, WINE if is_out else INK, 3.5 if is_out else 2.2, tip=tip)
        spread = "\N{EN DASH}".join(dict.fromkeys(map(formats.number, (min(values), max(values)))))
        self.chart.text(_RIGHT + 10, y - 7, spread, font_size=12)
        self.chart.label(_RIGHT + 10, y + 7, unit, _WIDTH - _RIGHT - 10, "start", fill=QUIET, font_size=12)

    def finish(self) -> Markup:
        bottom = self.chart.height + 4
        for day, label in _ticks(self.first, self.last):
            x = self.x(day, 0)
            self.chart.line(x, _TOP - 4, x, bottom, INK, stroke_opacity=0.1)
            for y in (10, bottom + 12):
                self.chart.text(x, y, label, "middle", QUIET, font_size=12)
        if self.case:
            x = self.x(self.case["event_date"])
            self.chart.line(x, _TOP, x, bottom, WINE, stroke_dasharray="4 3", pointer_events="none")
        self.chart.height = bottom + 24
        return self.chart.svg("chart timeline")

    def _lane(self, name: str, lane: Lane, height: float = _ROW) -> float:
        y = self.chart.height + height / 2
        self.chart.height += height
        is_subject = self.is_subject(lane)
        room = (_LEFT - 22) * (0.9 if is_subject else 1)
        self.chart.label(_LEFT - 12, y, name, room, font_weight=700 if is_subject else None)
        self.chart.line(_LEFT, y, _RIGHT, y, INK, stroke_opacity=0.05)
        return y

    def _bars(self, name: str, lane: Lane, colour: str) -> None:
        y = self._lane(name, lane)
        for fact in {(each["start_date"], each["end_date"]): each for each in lane}.values():
            left = self.x(fact["start_date"], 0)
            right = max(self.x(fact["end_date"], 1), left + 3)
            tip = f"{fact['recorded_as'] if fact['kind'] == 'drug' else name}, {_span(fact)}"
            self.chart.box(left, right, y - 5.5, 11, colour, rx=1.5, tip=tip)


def _ticks(first: date, last: date) -> list[tuple[date, str]]:
    """Round days with their labels: days, months or years, by the length of the axis."""
    length = (last - first).days + 1
    if length <= 150:
        days = map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1, -(-length // 6)))
        return [(day, formats.day(day)) for day in days]
    step = next(
        months for months in (1, 2, 3, 6, 12, 24, 60, 120, 600, 24_000) if length / 30 <= months * _MOST_TICKS
    )
    months = range(-(-(12 * first.year + first.month - 1) // step) * step, 12 * last.year + last.month, step)
    starts = (date(month // 12, month % 12 + 1, 1) for month in months)
    return [(day, f"{day:%b} {day.year}" if step < 12 else str(day.year)) for day in starts if day >= first]
