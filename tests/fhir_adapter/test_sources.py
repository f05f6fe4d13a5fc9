"""Two sources that both have Patient/1 never merge, and one source's loads join up."""

import pytest

from omop_adapter.errors import InputError
from tests.fhir_adapter.support import (
    bundle,
    coded,
    condition,
    id_of,
    medication,
    patient,
    prescription,
    ref,
    version,
)
from tests.support import add_rows

ANN = patient(birthDate="1950-01-01")
BOB = patient(gender="male", birthDate="1990-01-01")
ANNS, BOBS = condition(code=coded("ann")), condition(code=coded("bob"))
APART = [(1950, "ann"), (1990, "bob")]


def who_has_what(load):
    born = dict(load.rows("person", "person_id year_of_birth"))
    found = load.rows("condition_occurrence", "person_id condition_source_value")
    return sorted((born[person_id], code) for person_id, code in found)


def tagged(resource, source):
    return resource | {"meta": {"source": source}}


def test_sources_that_say_who_they_are_stay_apart_even_with_lookalike_patients(load_duck):
    load_duck(bundle(ANN, base="https://a.example"), bundle(ANN, base="https://b.example"))
    load_duck(tagged(ANN, "urn:c#request-1"), tagged(ANNS, "urn:c#request-2"), tagged(ANN, "urn:d"))
    load_duck(ANN, source_name="e")
    load_duck(bundle(BOBS, base="https://proxy.example"), source_name="e", folder="later")
    sources = ("a.example", "b.example", "urn:c", "urn:d", "e")
    assert set(load_duck.by_id("person", "")) == {id_of("Patient/1", source) for source in sources}
    assert load_duck.rows("condition_occurrence", "condition_source_value person_id") == [
        ("ann", id_of("Patient/1", "urn:c")),
        ("bob", id_of("Patient/1", "e")),
    ]


@pytest.mark.parametrize("loads", ["Aa Bb", "AaBb", "Aa b B", "b Aa B"])
def test_unnamed_exports_stay_apart_in_any_order(load_duck, loads):
    files = {
        "A": load_duck.write(ANN, folder="a"),
        "a": load_duck.write(ANNS, folder="a"),
        "B": load_duck.write(BOB, folder="b"),
        "b": load_duck.write(BOBS, folder="b"),
    }
    for letters in loads.split():
        load_duck.paths(*(files[letter] for letter in letters))
    assert who_has_what(load_duck) == APART


def test_unnamed_bundles_stay_apart_and_take_their_own_updates(load):
    load(bundle(ANN, ANNS), bundle(BOB, BOBS))
    assert who_has_what(load) == APART
    load(bundle(BOB, condition(code=coded("changed"))), folder="tomorrow")
    assert who_has_what(load) == [(1950, "ann"), (1990, "changed")]

    assert load(condition("2"), folder="nobody") == {"Condition": (1, 0)}
    assert "several sources" in load.reasons()["line 1"]
    load(BOB, folder="nobody")
    assert who_has_what(load) == [(1950, "ann"), (1990, "422587007"), (1990, "changed")]


def test_patients_who_differ_only_in_their_identifiers_stay_apart(load_duck):
    for mrn in "12":
        load_duck(patient(identifier=[{"system": "urn:mrn", "value": mrn}]), condition())
    assert len(set(load_duck.rows("condition_occurrence", "person_id"))) == 2


def test_other_ids_that_collide_do_not_cross_over(load_duck):
    for number, code in (("1", "ann"), ("2", "bob")):
        request = prescription(subject=ref(f"Patient/{number}"), medicationReference=ref("Medication/1"))
        load_duck(bundle(patient(number, gender=code), medication(code=coded(code)), request))
    names = dict(load_duck.rows("person", "person_id gender_source_value"))
    found = load_duck.rows("drug_exposure", "drug_source_value person_id")
    assert [(code, names[person_id]) for code, person_id in found] == [("ann", "ann"), ("bob", "bob")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"identifier": [{"value": "7"}]}, {"identifier": [{"value": "7"}]}),
        ({"meta": version(1)}, {"meta": version(2)}),
    ],
)
def test_a_corrected_birth_date_is_the_same_person(load_duck, before, after):
    load_duck(ANN | before, ANNS)
    load_duck(ANN | after | {"birthDate": "1951-01-01"}, folder="tomorrow")
    assert who_has_what(load_duck) == [(1951, "ann")]
    assert len(load_duck.rows("person")) == 1


def test_one_file_with_two_different_patients_under_one_id_is_refused(load_duck):
    with pytest.raises(InputError, match=r"1\.ndjson: holds different patients"):
        load_duck(ANN, ANNS, BOB, BOBS)


def test_a_person_from_omop_is_never_overwritten(load):
    add_rows(load.db, "cdm.person", "person_id year_of_birth", (id_of("Patient/1"), 1900))
    add_rows(
        load.db, "cdm.condition_occurrence", "condition_occurrence_id person_id", (1, id_of("Patient/1"))
    )
    before = load.snapshot()
    assert load(ANN, ANNS) == {"Patient": (1, 0), "Condition": (1, 0)}
    assert load.snapshot() == before
