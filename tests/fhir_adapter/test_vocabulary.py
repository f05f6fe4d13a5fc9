import pytest

from fhir_adapter import remap
from fhir_adapter.mapping.code_systems import spelt_for
from omop_adapter.ids import local_concept_id
from tests.fhir_adapter.support import (
    coded,
    condition,
    id_of,
    observation,
    patient,
)
from tests.support import add_rows

ICD10CM = "http://hl7.org/fhir/sid/icd-10-cm"
BOTH = {"coding": [*coded("not in the vocabulary")["coding"], *coded("R11.0", system=ICD10CM)["coding"]]}
RESOURCES = [
    patient(),
    condition("standard"),
    condition("second coding", code=BOTH),
    condition("two targets", code=coded("R112", "Nausea with vomiting", ICD10CM)),
    condition("family", code=coded("Z82.4", system=ICD10CM)),
    condition("site", code=coded("N1", system="urn:site")),
    condition("unknown", code=coded("N2", "Queasy", "urn:site")),
    observation("denied", code=coded("422587007"), valueBoolean=False),
]


def add_vocabulary(db):
    add_rows(
        db,
        "cdm.concept",
        "concept_id vocabulary_id concept_code domain_id standard_concept",
        (1, "SNOMED", "422587007", "Condition", "S"),
        (2, "SNOMED", "422400008", "Condition", "S"),
        (3, "SNOMED", "416471007", "Observation", "S"),
        (11, "ICD10CM", "R11.0", "Condition", None),
        (12, "ICD10CM", "R11.2", "Condition", None),
        (13, "ICD10CM", "Z82.4", "Condition", None),
    )
    add_rows(
        db,
        "cdm.concept_relationship",
        "concept_id_1 relationship_id concept_id_2 invalid_reason",
        (11, "Maps to", 1, None),
        (11, "Maps to", 2, "D"),
        (12, "Maps to", 1, None),
        (12, "Maps to", 2, None),
        (13, "Maps to", 3, None),
        (13, "Maps to value", 99, None),
    )
    add_rows(
        db,
        "cdm.source_to_concept_map",
        "source_vocabulary_id source_code target_concept_id",
        ("urn:site", "N1", 1),
    )


@pytest.mark.parametrize("vocabulary_first", [True, False])
def test_codes_follow_maps_to_into_their_domains_table(load, vocabulary_first):
    if vocabulary_first:
        add_vocabulary(load.db)
    load(*RESOURCES)
    if not vocabulary_first:
        add_vocabulary(load.db)
        remap(load.db)
    found = load.by_id(
        "condition_occurrence", "condition_source_value condition_concept_id condition_source_concept_id"
    )
    assert sorted(found.values()) == [
        ("422587007", 1, 1),
        ("N1", 1, local_concept_id("urn:site", "N1")),
        ("N2", 0, local_concept_id("urn:site", "N2")),
        ("R11.0", 1, 11),
        ("R11.2", 1, 12),
        ("R11.2", 2, 12),
    ]
    assert load.rows("observation", "observation_concept_id value_as_concept_id") == [(1, 4188540), (3, 99)]


def test_without_a_vocabulary_each_code_is_its_own_named_concept(load_duck):
    load_duck(*RESOURCES, condition("text", code={"text": "Feels  faint"}))
    found = load_duck.by_id("condition_occurrence", "condition_concept_id condition_source_concept_id")
    assert {concept_id for concept_id, _ in found.values()} == {0}
    assert len({source_id for _, source_id in found.values()}) == 7
    names = {key: load_duck.names()[source_id] for key, (_, source_id) in found.items()}
    assert names[id_of("Condition/unknown")] == "Queasy"
    assert names[id_of("Condition/text")] == "Feels faint"


@pytest.mark.parametrize(
    ("vocabulary", "written", "spelt"),
    [
        ("ICD9CM", "V462", "V46.2"),
        ("ICD9CM", "E9342", "E934.2"),
        ("ICD9CM", "311", "311"),
        ("ICD9Proc", "5491", "54.91"),
        ("ICD10CM", "E119", "E11.9"),
        ("NDC", "0002-7597-01", "00002759701"),
        ("NDC", "50242-040-62", "50242004062"),
    ],
)
def test_codes_are_spelt_as_the_vocabulary_has_them(vocabulary, written, spelt):
    assert spelt_for(vocabulary, written) == spelt
