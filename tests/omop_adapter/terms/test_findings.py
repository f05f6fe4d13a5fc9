import pytest

from omop_adapter.events import build_events
from omop_adapter.ids import local_concept_id
from omop_adapter.terms.concepts import Concept
from omop_adapter.terms.findings import FindingIndex
from omop_adapter.terms.lexicon import Entry, builtin_findings
from omop_adapter.terms.lookup import find_reactions
from omop_adapter.terms.matching import concept_ids_for
from tests.support import add_rows, day, rows_of

INDEX = FindingIndex(builtin_findings())
BY_NAME = {entry.name: entry for entry in builtin_findings()}
CONCEPT = "concept_id concept_name domain_id vocabulary_id concept_code standard_concept"
CONDITION = (
    "person_id condition_start_date condition_concept_id condition_source_concept_id condition_source_value"
)


def names(concept):
    return {entry.name for entry in INDEX.match(concept)}


def ids_for(db, *entry_names):
    ids = dict(zip(builtin_findings(), concept_ids_for(db, builtin_findings()), strict=True))
    return [ids[BY_NAME[name]] for name in entry_names]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("NAUSEA (finding)", {"Nausea"}),
        ("Diarrhoea", {"Diarrhea"}),
        ("Oedema, peripheral", {"Peripheral edema"}),
        ("Gastrointestinal haemorrhage, unspecified", {"Gastrointestinal hemorrhage"}),
        ("Tumour lysis syndrome", {"Tumor lysis syndrome"}),
        ("Headaches", {"Headache"}),
        ("Rashes", {"Rash"}),
        ("Guillain-Barré syndrome", {"Guillain-Barre syndrome"}),
        ("Drug-induced constipation", {"Constipation"}),
        ("Nausea and vomiting", {"Nausea", "Vomiting"}),
        ("Hyperkalaemia", {"Hyperkalemia"}),
        ("Hypokalaemia", {"Hypokalemia"}),
        ("Chronic cough", set()),
        ("No nausea", set()),
        ("Family history of stroke", set()),
        ("", set()),
    ],
)
def test_names(name, expected):
    assert names(Concept(1, name)) == expected


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ([(None, "78791  ")], {"Diarrhea"}),
        ([(None, "N179"), (None, "584.9")], {"Acute kidney injury"}),
        ([(None, "E875")], {"Hyperkalemia"}),
        ([(None, "E8751")], set()),  # ICD-9: contaminated substance injected
        ([(None, "K25.4")], {"Gastrointestinal hemorrhage"}),
        ([(None, "K25.9")], {"Peptic ulcer"}),
        ([(None, "422587007")], {"Nausea"}),
        ([("ICD10CM", "E11.649")], {"Hypoglycemia"}),
        ([("ICD10CM", "E11.649"), ("ICD10CM", "E11.9")], set()),
        ([("ICD9Proc", "57.8")], set()),
        ([("http://hl7.org/fhir/sid/icd-10-cm", "R11.2")], {"Nausea", "Vomiting"}),
    ],
)
def test_source_codes_of_a_nameless_concept(codes, expected):
    assert names(Concept(1, source_codes=tuple(codes))) == expected


def test_a_sites_own_code_is_not_read_as_icd():
    assert names(Concept(1, "Reaction eleven", source_codes=((None, "R11"),))) == set()


def test_a_wound_is_no_reaction():
    assert names(Concept(1, "LIVER INJURY NOS", "ICD9CM", "86400")) == set()


def test_the_name_outranks_an_id_that_a_site_reuses():
    assert names(Concept(31967, "Headache")) == {"Headache"}


def test_an_empty_cdm_gives_standard_ids_or_named_local_ones(db):
    nausea, zaps = ids_for(db, "Nausea", "Electric shock sensation")
    assert nausea == 31967
    assert (zaps, "Electric shock sensation") in rows_of(
        db, "results.local_concept", "concept_id concept_name"
    )
    assert ids_for(db, "Nausea", "Electric shock sensation") == [nausea, zaps]


def test_the_concept_that_the_records_use_wins(db):
    add_rows(
        db,
        "cdm.concept",
        CONCEPT,
        (31967, "Nausea", "Condition", "SNOMED", "422587007", "S"),
        (2_000_000_001, "Nausea", "Condition", "Ours", "N", None),
        (2_000_000_002, "Skin rash", "Condition", "Ours", "R", None),
        (2_000_000_003, "Melena", "Condition", "Ours", "M", None),
        (55, "Retching", "Condition", "SNOMED", "84480002", "S"),
        (378253, "Cough", "Condition", "Ours", "C", "S"),
    )
    codings = [(2_000_000_001, 0, None), (0, 2_000_000_002, "R"), (2_000_000_003, 0, None), (0, 0, " fever ")]
    add_rows(db, "cdm.condition_occurrence", CONDITION, *((1, day(0), *coding) for coding in codings))
    nausea, rash, fever, retching, bleed, headache = ids_for(
        db, "Nausea", "Rash", "Fever", "Retching", "Gastrointestinal hemorrhage", "Headache"
    )
    assert (nausea, rash, retching) == (2_000_000_001, 2_000_000_002, 55)
    assert fever == local_concept_id("condition_source_value", "fever")
    assert bleed == 192671, "melena is one kind of bleed and cannot name them all"
    assert headache != 378253, "this site gave the id another meaning"


def test_a_users_entry_is_placed_by_its_code(duck):
    add_rows(duck, "cdm.concept", CONCEPT, (7, "Something", "Condition", "SNOMED", "123", "S"))
    assert concept_ids_for(duck, [Entry("Thing", "Condition", codes=(("SNOMED", "123"),))]) == [7]


def test_references_become_the_ids_that_results_use(db):
    add_rows(db, "cdm.person", "person_id year_of_birth", (1, 1970))
    add_rows(
        db,
        "cdm.concept",
        CONCEPT,
        (11, "Nausea", "Condition", "Ours", "N", "S"),
        (12, "Zorbitis", "Condition", "Ours", "Z", "S"),
    )
    add_rows(db, "cdm.condition_occurrence", CONDITION, (1, day(0), 11, 0, None), (1, day(0), 12, 0, None))
    build_events(db)
    expected = {
        "feeling sick": [11],
        31967: [11],
        ("SNOMED", "422587007"): [11],
        ("ICD10CM", "R11.0"): [11],
        "ZORBITIS": [12],
        ("Ours", "Z"): [12],
        "Headache": [378253],
        999: [999],
    }
    assert find_reactions(db, [*expected, "no such thing", ""]) == expected
