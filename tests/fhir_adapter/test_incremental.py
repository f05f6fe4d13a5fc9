from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omop_adapter.database import Database
from omop_adapter.ids import local_concept_id
from omop_adapter.installation import install
from tests.fhir_adapter.support import (
    RXNORM,
    SUBJECT,
    Loader,
    attachment,
    bundle,
    coded,
    condition,
    deletion,
    document,
    drug_use,
    encounter,
    id_of,
    medication,
    observation,
    patient,
    prescription,
    ref,
    resource,
    version,
)
from tests.support import add_rows, query

pytestmark = pytest.mark.slow


def codes(load):
    return [code for (code,) in load.rows("condition_occurrence", "condition_source_value")]


def test_the_newest_version_stands_whenever_it_arrives(load):
    def at(time):
        return {"lastUpdated": f"2020-01-01T{time}"}

    load(
        patient(),
        condition("numbered", code=coded("tenth"), meta=version(10)),
        condition("timed", code=coded("later"), meta=at("10:00:00Z")),
        condition("plain", code=coded("first load")),
        condition("refuted", meta=version(1)),
    )
    counts = load(
        condition("numbered", code=coded("ninth"), meta=version(9)),
        condition("timed", code=coded("earlier"), meta=at("11:00:00+02:00")),
        condition("plain", code=coded("second load")),
        condition("refuted", meta=version(2), verificationStatus=coded("refuted")),
    )
    assert codes(load) == ["later", "second load", "tenth"]
    assert counts == {"Condition": (4, 1)}


def test_a_fact_moved_to_another_patient_leaves_the_first(load_duck):
    load_duck(patient(), patient("2"), condition())
    load_duck(condition(subject=ref("Patient/2")))
    assert load_duck.rows("condition_occurrence", "person_id") == [(id_of("Patient/2"),)]
    assert load_duck.rows("observation_period", "person_id") == [(id_of("Patient/2"),)]


def test_deletes_retract_rows_and_what_was_derived_from_them(load):
    load(patient(), encounter(), condition(encounter=ref("Encounter/1"), meta=version(1)), prescription())
    add_rows(load.db, "cdm.observation", "observation_id person_id", (-1, id_of("Patient/1")))
    assert load(deletion("Encounter/1"), deletion("MedicationRequest/1")) == {"Deletion": (2, 2)}
    assert load.rows("condition_occurrence", "visit_occurrence_id") == [(None,)]
    assert load.rows("drug_exposure") == load.rows("results.fact_detail") == []
    assert load.rows("observation", "observation_id") == [(-1,)], "rows written back are not the loader's"
    load(deletion("Patient/1"))
    assert [table for table, rows in load.snapshot().items() if rows] == ["cdm.observation"]


def test_only_a_newer_version_undoes_a_delete(load_duck):
    load_duck(patient(), condition(meta=version(1)))
    load_duck(deletion("Condition/1"))
    load_duck(condition(meta=version(1)))
    assert (codes(load_duck), load_duck.reasons()) == ([], {"line 1": "has been deleted"})
    load_duck(condition(meta=version(3)))
    assert codes(load_duck) == ["422587007"]


def test_a_delete_that_matches_nothing_is_reported(load_duck):
    assert load_duck(bundle(patient(), base="https://a.example"), deletion("Patient/1"))["Deletion"] == (1, 0)
    assert len(load_duck.rows("person")) == 1


def test_a_history_bundle_in_either_order(load_duck):
    base = "https://a.example/fhir"
    gone = {"request": {"method": "DELETE", "url": "Condition/1"}, "response": {"etag": 'W/"2"'}}
    versions = [condition("2", code=coded(f"v{n}"), meta=version(n)) for n in (2, 3, 1)]
    load_duck(bundle(gone, condition(meta=version(1)), *versions, patient(), kind="history", base=base))
    assert codes(load_duck) == ["v3"]


@pytest.mark.parametrize("order", [1, -1])
def test_whatever_shows_which_version_is_newer_beats_the_order_of_loads(load, order):
    def in_history(code, number):
        entry = {"resource": condition("by entry", code=coded(code)), "response": {"etag": f'W/"{number}"'}}
        return bundle(entry, kind="history")

    older = [
        condition("struck out"),
        encounter(end=None, status="in-progress"),
        in_history("first", 1),
        deletion("Condition/back") | {"meta": {"lastUpdated": "2020-02-01T00:00:00Z"}},
    ]
    newer = [
        condition("struck out", verificationStatus=coded("entered-in-error")),
        encounter(),
        in_history("second", 2),
        condition("back", code=coded("back"), meta={"lastUpdated": "2020-03-01T00:00:00Z"}),
    ]
    for resources in (older, newer)[::order]:
        load(patient(), *resources)
    assert codes(load) == ["back", "second"]
    assert load.rows("visit_occurrence", "visit_type_concept_id") == [(32827,)]


def test_of_unmarked_versions_in_one_load_the_one_that_has_ended_stands(load_duck):
    versions = [prescription(str(n), status=status) for n in range(8) for status in ("active", "stopped")]
    load_duck(patient(), patient(deceasedDateTime="2022-01-01"), *versions)
    assert {str(end) for (end,) in load_duck.rows("drug_exposure", "drug_exposure_end_date")} == {
        "2020-01-30"
    }
    assert len(load_duck.rows("death")) == 1


def test_a_name_from_prescriptions_goes_when_they_no_longer_agree(load_duck):
    def given(name):
        charted = {"effectiveDateTime": "2020-01-02", "request": ref(f"MedicationRequest/{name}")}
        dose = drug_use("MedicationAdministration", name, code="bare", **charted)
        return dose, prescription(name, medicationCodeableConcept={"text": name})

    load_duck(patient(), *given("Warfarin"))
    load_duck(*given("Aspirin"))
    assert load_duck.names()[local_concept_id("RxNorm", "bare")] is None


def test_reloading_changes_nothing(load):
    path = load.write(
        patient(), encounter(), condition(), condition(), prescription(), document("1", attachment("x"))
    )
    counts = load.paths(path)
    before = load.snapshot(), load.names(), load.reasons(), load.db.count("results.fhir_record")
    assert load.paths(path) == counts
    assert (load.snapshot(), load.names(), load.reasons(), load.db.count("results.fhir_record")) == before
    assert counts["Condition"] == (2, 1)


def test_a_small_load_leaves_other_patients_rows_alone(load_duck):
    load_duck(patient(), patient("2"), condition(), condition("2", subject=ref("Patient/2")), medication())
    load_duck.db.execute(query("UPDATE cdm.condition_occurrence SET stop_reason = 'untouched'"))
    load_duck(observation(valueInteger=1), medication())
    assert dict(load_duck.rows("condition_occurrence", "person_id stop_reason")) == {
        id_of("Patient/1"): None,
        id_of("Patient/2"): "untouched",
    }


MRN = {"system": "urn:mrn", "value": "7"}
HISTORY = [
    patient(identifier=[MRN], meta=version(1)),
    patient(identifier=[MRN], meta=version(2), deceasedDateTime="2020-03-01"),
    patient("2", gender="male"),
    encounter(meta=version(1)),
    encounter(end="2020-01-09", meta=version(2)),
    encounter("icu", "2020-01-02", "2020-01-03", partOf=ref("Encounter/1")),
    condition(onsetDateTime=None, encounter=ref("Encounter/icu"), code=coded("422587007")),
    condition("2", meta=version(1)),
    condition("2", meta=version(2), subject=ref("Patient/2")),
    condition("3", meta=version(1)),
    deletion("Condition/3", etag='W/"2"'),
    condition("3", meta=version(3), onsetDateTime="2019"),
    observation(valueInteger=1, subject={"identifier": MRN}),
    observation("2", valueInteger=2),
    deletion("Observation/2"),
    medication(meta=version(1), code=coded("1191", system=RXNORM)),
    medication(meta=version(2)),
    medication("mix", code=None, ingredient=[{"itemReference": ref("Medication/1")}]),
    prescription(
        medicationReference=ref("Medication/mix"), status="active", reasonReference=[ref("Condition/1")]
    ),
    drug_use("MedicationDispense", "1", authorizingPrescription=[ref("MedicationRequest/1")]),
    document("1", attachment("Nausea")),
    resource("DiagnosticReport", "1", SUBJECT, {"conclusion": "Nausea", "issued": "2020-01-02"}),
]


def after(loads, folder):
    db = Database(":memory:")
    with db.transaction():
        install(db, create_cdm=True)
        load = Loader(db, folder)
        for number, resources in enumerate(loads):
            load(*resources, folder=f"day {number}")
        return load.snapshot(), load.names()


def test_any_order_of_partial_loads_equals_one_full_load(tmp_path):
    full = after([HISTORY], tmp_path)
    assert [len(full[0][f"cdm.{table}"]) for table in ("condition_occurrence", "drug_exposure", "note")] == [
        3,
        2,
        1,
    ]

    @settings(max_examples=4)
    @given(
        st.permutations(HISTORY),
        st.lists(st.integers(1, len(HISTORY) - 1), min_size=2, max_size=3, unique=True),
    )
    def check(shuffled, cuts):
        edges = [0, *sorted(cuts), len(shuffled)]
        assert after([shuffled[start:end] for start, end in pairwise(edges)], tmp_path) == full

    check()
