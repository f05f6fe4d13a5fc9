import pyarrow as pa
import pytest

from fhir_adapter.findings.ingredients import IngredientMatcher
from fhir_adapter.findings.orders import DrugCode, read_orders
from omop_adapter.cohorts.extract import empty_extract
from tests.fhir_servers import prescription

INGREDIENTS = {
    1: "lisinopril",
    2: "Hydrochlorothiazide",
    3: "insulin lispro",
    4: "Zorbamycin",
    5: "Warfarin Sodium",
}
MEDICATION = {"resourceType": "Medication", "id": "m", "code": {"text": "Warfarin"}}


@pytest.fixture(scope="module")
def empty():
    with empty_extract() as db:
        yield db


@pytest.fixture(scope="module")
def matcher():
    return IngredientMatcher(INGREDIENTS, ["Quillamab"])


def names_in(db, *entries):
    return [sorted(code.concept_name for code in order.codes) for order in read_orders(db, entries, "")]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Lisinopril 10 MG Oral Tablet", {1}),
        ("hydrochlorothiazide 12.5 MG / lisinopril 20 MG Oral Tablet", {1, 2}),
        ("Coumadin 5 mg", {5}),
        ("Zorbamycin HCl 5 mg tablet", {4}),
        ("Enalapril 10 MG Oral Tablet", set()),
        ("insulin glargine 100 UNT/ML", set()),
    ],
)
def test_a_product_is_matched_by_name(empty, matcher, name, expected):
    assert matcher.match(empty, [DrugCode("Text", name, name)]) == (expected, True)


@pytest.mark.parametrize(
    ("vocabulary", "name", "expected"),
    [
        ("Text", "Zorbamicin 10 mg", (set(), False)),
        ("Text", "10 mg tablet", (set(), False)),
        ("Text", "lisinopril 10 mg / Zorbamicin 5 mg", ({1}, False)),
        ("Text", "Quillamab 10 mg tablet", (set(), True)),
        ("RxNorm", "Neverheardafil 10 MG Oral Tablet", (set(), True)),
    ],
)
def test_a_name_is_read_only_if_all_of_it_is_known_or_it_is_coded(empty, matcher, vocabulary, name, expected):
    assert matcher.match(empty, [DrugCode(vocabulary, "0", name)]) == expected


def test_a_bare_code_is_matched_by_the_lexicon_or_the_vocabulary(db):
    matcher, ndc = IngredientMatcher(INGREDIENTS), DrugCode("NDC", "00000000001", None)
    assert matcher.match(db, [DrugCode("RxNorm", "29046", None)]) == ({1}, True)
    assert matcher.match(db, [ndc]) == (set(), False)
    db.append(
        "cdm.concept", pa.table({"concept_id": [10], "vocabulary_id": ["NDC"], "concept_code": [ndc[1]]})
    )
    db.append(
        "cdm.concept_relationship",
        pa.table({"concept_id_1": [10], "concept_id_2": [11], "relationship_id": ["Maps to"]}),
    )
    db.append("cdm.concept_ancestor", pa.table({"ancestor_concept_id": [4], "descendant_concept_id": [11]}))
    assert matcher.match(db, [ndc]) == ({4}, True)


def test_a_medication_is_found_in_the_order_or_its_bundle(empty):
    def order(reference, **more):
        return {
            "resource": prescription("o", "p", None, status="draft", medicationReference=reference, **more)
        }

    mix = {
        "resourceType": "Medication",
        "id": "mix",
        "ingredient": [{"itemReference": {"reference": "Medication/m"}}],
    }
    assert names_in(
        empty,
        order({"reference": "#m"}, contained=[MEDICATION | {"code": {"text": "Aspirin"}}]),
        order({"reference": "urn:uuid:1"}),
        order({"reference": "Medication/mix"}),
        order({"reference": "Medication/unknown", "display": "Heparin"}),
        order({"reference": "Medication/unknown"}),
        order("malformed"),
        {"fullUrl": "urn:uuid:1", "resource": MEDICATION},
        {"resource": mix},
    ) == [["Aspirin"], ["Warfarin"], ["Warfarin"], ["Heparin"], [], []]


def test_an_order_to_stop_is_no_order(empty):
    stops = [
        prescription("o", "p", "Warfarin", **each) for each in ({"status": "stopped"}, {"doNotPerform": True})
    ]
    assert (
        names_in(
            empty,
            *({"resource": each} for each in stops),
            {"resource": {"resourceType": "ServiceRequest"}},
            {},
        )
        == []
    )
