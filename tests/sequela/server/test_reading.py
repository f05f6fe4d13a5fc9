"""The lists and their filters, against pandas on the whole tables."""

import pytest

from sequela.server import reading
from sequela.server.reading import CaseFilter, SignalFilter

PAIR = ["drug_concept_id", "reaction_concept_id"]
CASE = ["episode_id", "drug_concept_id"]
ALL = 10**6


@pytest.fixture
def db(client):
    with client.hospital.reading() as snapshot:
        yield snapshot


@pytest.fixture
def pairs(db):
    return db.read("results.adr_signal").to_pandas()


@pytest.fixture
def cases(db, pairs):
    return db.read("results.adr_case").to_pandas().merge(pairs[[*PAIR, "is_signal", "listed"]])


def keys(rows, columns):
    rows = rows if isinstance(rows, list) else rows.to_dict("records")
    return sorted(tuple(row[column] for column in columns) for row in rows)


@pytest.mark.parametrize("order", ["probability", "cases", "rate_ratio"])
def test_pages_hold_every_pair_once_and_in_order(db, pairs, order):
    chosen = SignalFilter(every_pair=True, order=order)
    pages = [reading.signals(db, chosen, offset, 60) for offset in range(0, len(pairs) + 60, 60)]
    rows = [row for page in pages for row in page.rows]
    assert {page.total for page in pages} == {len(pairs)}
    assert keys(rows, PAIR) == keys(pairs, PAIR)
    # A confounded pair's ratio may be its rival's, so it earns no place.
    unranked = [order == "rate_ratio" and row["inseparable_from"] for row in rows]
    ranks = [
        (row["is_signal"], 0 if last else row[order] or 0) for row, last in zip(rows, unranked, strict=True)
    ]
    assert ranks == sorted(ranks, reverse=True)


def test_signals_by_drug_reaction_and_leaflet(db, pairs):
    drug, reaction = pairs.query("is_signal")[PAIR].iloc[0].tolist()
    for chosen, condition in (
        (SignalFilter(unlisted=True), "is_signal and not listed"),
        (SignalFilter(drug=drug), f"is_signal and drug_concept_id == {drug}"),
        (SignalFilter(reaction=reaction, every_pair=True), f"reaction_concept_id == {reaction}"),
    ):
        assert keys(reading.signals(db, chosen).rows, PAIR) == keys(pairs.query(condition), PAIR) != []


def test_a_disease_keeps_the_cases_that_came_after_its_diagnosis(db, cases):
    conditions = db.read("cdm.condition_occurrence").to_pandas()
    disease = db.read("results.adr_indication")["disease_concept_id"][0].as_py()
    own = conditions[conditions["condition_concept_id"] == disease]
    first = own.groupby("person_id", as_index=False)["condition_start_date"].min()
    expected = cases.merge(first).query("condition_start_date <= event_date")
    assert 0 < len(expected) < len(cases.merge(first))

    found = reading.cases(db, CaseFilter(disease=disease, every_pair=True), limit=ALL).rows
    assert keys(found, CASE) == keys(expected, CASE)
    counted = reading.signals(db, SignalFilter(disease=disease, every_pair=True), limit=ALL).rows
    sizes = expected.groupby(PAIR, as_index=False).size()
    assert keys(counted, [*PAIR, "cases"]) == keys(sizes, [*PAIR, "size"])


def test_cases_by_probability_and_leaflet(db, cases):
    page = reading.cases(db, CaseFilter(least_probability=0.5, unlisted=True, order="doubt"), limit=5)
    expected = cases.query("is_signal and not listed and probability >= 0.5")
    assert page.total == len(expected) > 5
    nearest = sorted(expected["probability"])[:5]
    assert [row["probability"] for row in page.rows] == pytest.approx(nearest, abs=1e-6)


def test_a_case_and_its_rivals_make_up_its_episode(db, cases):
    episode_id = cases["episode_id"].value_counts().index[0]
    drugs = cases.loc[cases["episode_id"] == episode_id, "drug_concept_id"].tolist()
    case = reading.case(db, episode_id, drugs[0])
    assert sorted(row["drug_concept_id"] for row in case["rivals"]) == sorted(drugs[1:]) != []
    by_drugs = sum(row["probability"] for row in (case, *case["rivals"]))
    assert by_drugs + case["probability_disease"] + case["probability_other"] == pytest.approx(1, abs=1e-4)
    assert case["drug_name"] in case["explanation"]
    assert reading.case(db, episode_id, 0) is reading.pair(db, 0, 0) is None
