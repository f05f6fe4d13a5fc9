from tests.fhir_adapter.support import (
    SUBJECT,
    bundle,
    condition,
    encounter,
    id_of,
    observation,
    patient,
    ref,
    resource,
)

UUID = "0696ac49-3128-87d3-7344-04510aa4f324"
BASE = "https://a.example/fhir"


def test_every_form_of_reference(load):
    mrn, stay = {"system": "urn:mrn", "value": "7"}, {"system": "urn:stay", "value": "8"}
    twin = {"system": "urn:insurance", "value": "9"}
    forms = [
        ref("Patient/1"),
        ref("Patient/1/_history/3"),
        ref(f"{BASE}/Patient/1"),
        ref("Patient?identifier=urn:mrn|7"),
        ref("Patient?identifier=urn%3Amrn%7C7"),
        ref("Patient?identifier=7"),
        {"identifier": mrn},
    ]
    strangers = [ref("https://b.example/fhir/Patient/1"), {"identifier": twin}]
    facts = [
        condition(str(n), subject=subject, encounter={"identifier": stay})
        for n, subject in enumerate(forms + strangers)
    ]
    load(bundle(*facts, base=BASE))
    assert load.rows("condition_occurrence") == []
    load(
        bundle(
            patient(identifier=[mrn, twin]),
            patient("2", identifier=[twin]),
            encounter(identifier=[stay]),
            base=BASE,
        )
    )
    expected = id_of("Patient/1", "a.example/fhir"), id_of("Encounter/1", "a.example/fhir")
    assert load.rows("condition_occurrence", "person_id visit_occurrence_id") == [expected] * len(forms)


def test_a_bundle_of_urns_gives_the_rows_of_its_ndjson(load_duck):
    urn = f"urn:uuid:{UUID}"
    load_duck(patient(), encounter(), condition(encounter=ref("Encounter/1")))
    from_lines = load_duck.snapshot()
    entries = [
        {"fullUrl": "urn:uuid:3", "resource": condition(subject=ref(urn), encounter=ref("urn:uuid:2"))},
        {"fullUrl": "urn:uuid:2", "resource": encounter(subject=ref(urn))},
        {"fullUrl": urn, "resource": patient()},
    ]
    load_duck(bundle(*entries, kind="transaction"))
    assert load_duck.snapshot() == from_lines
    load_duck(condition("2", subject=ref(urn)))
    assert load_duck.rows("condition_occurrence", "person_id") == [(id_of("Patient/1"),)] * 2


def test_entries_without_ids_of_their_own_are_all_kept(load_duck):
    entries = [
        {"fullUrl": f"urn:uuid:{UUID}", "resource": patient(None)},
        {"fullUrl": "urn:uuid:a", "resource": condition("same", subject=ref(f"urn:uuid:{UUID}"))},
        {"fullUrl": "urn:uuid:b", "resource": condition("same", subject=ref(f"Patient/{UUID}"))},
        {"resource": condition(None, subject=ref(f"urn:uuid:{UUID}"))},
    ]
    for _ in range(2):
        assert load_duck(bundle(*entries))["Condition"] == (3, 3)
    assert len(load_duck.rows("condition_occurrence")) == 3


def test_a_link_never_points_at_another_patients_visit(load):
    load(
        patient(), patient("2"), encounter(subject=ref("Patient/2")), condition(encounter=ref("Encounter/1"))
    )
    assert load.rows("condition_occurrence", "person_id visit_occurrence_id") == [(id_of("Patient/1"), None)]


def test_contained_resources_come_and_go_with_their_container(load_duck):
    results = [observation("a", valueInteger=1), observation("b", status="cancelled")]
    counts = load_duck(patient(), resource("DiagnosticReport", "1", SUBJECT, {"contained": results}))
    assert counts["Observation (contained)"] == (2, 1)
    assert load_duck.reasons()["line 2, contained 2"] == "has status cancelled"
    assert load_duck.rows("measurement", "value_as_number") == [(1,)]
    load_duck(
        resource("DiagnosticReport", "1", SUBJECT, {"contained": results, "status": "entered-in-error"})
    )
    assert load_duck.rows("measurement") == []
