"""The figures put values where their axes say."""

from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sequela.report import figures, formats
from sequela.report.figures.svg import Scale


def marks(svg, tag):
    return ElementTree.fromstring(svg).findall(f".//{tag}")


def test_a_support_bar_is_drawn_to_scale():
    bar = figures.support({"belief": 0.25, "probability": 0.5, "plausibility": 0.75})
    (left, whole), (_, plausible), (_, believed), (mark, width) = (
        (float(box.get("x")), float(box.get("width"))) for box in marks(bar, "rect")
    )
    assert [believed / whole, (mark + width / 2 - left) / whole, plausible / whole] == [0.25, 0.5, 0.75]


def test_a_ratio_stands_over_its_own_tick():
    pair = {"drug_name": "A", "reaction_name": "B", "is_signal": True}
    chart = figures.rate_ratios([pair | {"rate_ratio": 5, "rate_ratio_lower": 0.3, "rate_ratio_upper": 40}])
    ticks = {text.text: text.get("x") for text in marks(chart, "text")}
    assert [dot.get("cx") for dot in marks(chart, "circle")] == [ticks["5"]]


def test_the_onset_chart_counts_the_cases_beyond_its_axis():
    days = [{"day": 2, "cases": 95, "caused": 50.0}, {"day": 900, "cases": 5, "caused": 0.0}]
    assert "5 came later" in figures.onset(days, {"onset_start_day": None})


def test_a_remark_that_recurs_becomes_a_footnote():
    reasons = ["Common.", "Rests on 2.5 patients. Common.", None, "Common."]
    footnotes, remarks = formats.remarks([{"reason": reason} for reason in reasons])
    assert footnotes == ["a: Common."]
    assert [remark["marks"] for remark in remarks] == ["a", "a", "", "a"]
    assert [remark["text"] for remark in remarks] == ["", "Rests on 2.5 patients.", "", ""]


@given(st.floats(-1e6, 1e6), st.floats(0, 1e6))
def test_ticks_are_few_and_on_the_axis(low, length):
    ticks = Scale(low, low + length).ticks()
    assert len(ticks) <= 7
    assert len(ticks) >= 2 or length < 1e-6
    assert all(low - 1e-3 <= tick <= low + length + 1e-3 for tick in ticks)


@pytest.mark.parametrize(("probability", "shown"), [(0, "<1%"), (0.004, "<1%"), (0.5, "50%"), (1, ">99%")])
def test_no_estimate_reads_as_certain(probability, shown):
    assert formats.chance(probability) == shown


def test_a_ratio_beyond_the_axis_is_not_drawn_as_the_edges_value():
    pair = {"drug_name": "A", "reaction_name": "B", "is_signal": True}
    chart = figures.rate_ratios(
        [pair | {"rate_ratio": 2e5, "rate_ratio_lower": 1e5, "rate_ratio_upper": 4e5}]
    )
    assert (len(marks(chart, "circle")), len(marks(chart, "path"))) == (0, 1)


def test_a_confounded_pair_shows_no_ratio_and_an_unlikely_one_no_onset():
    pair = {"rate_ratio": 2600, "probability": 0.2, "onset_start_day": 366, "onset_end_day": None}
    assert formats.rate_ratio(pair | {"inseparable_from": "Coronary arteriosclerosis"}) == "confounded"
    assert formats.likely_onset(pair) == ""
    assert formats.likely_onset(pair | {"probability": 0.9}) == "from day 366"


def test_a_remark_on_every_row_is_made_once():
    footnotes, remarks = formats.remarks([{"reason": "It is common."}] * 3)
    assert footnotes == ["Every row: It is common."]
    assert remarks == [{"marks": "", "text": ""}] * 3


def test_a_ratio_over_a_thousand_shows_no_digits():
    assert formats.times(206_129) == ">1,000"
    assert formats.interval({"rate_ratio_lower": 868, "rate_ratio_upper": 7803}) == "868 to >1,000"
