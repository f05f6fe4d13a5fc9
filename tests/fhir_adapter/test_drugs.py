from datetime import date

from omop_adapter.ids import local_concept_id
from tests.fhir_adapter.support import (
    coded,
    condition,
    drug_use,
    encounter,
    id_of,
    medication,
    patient,
    prescription,
    quantity,
    ref,
)

TWICE_DAILY = {"frequency": 2, "period": 1, "periodUnit": "d"}
MIMIC = "http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-medication-"


def dosing(*repeats, **elements):
    return [{"sequence": n, "timing": {"repeat": repeat}, **elements} for n, repeat in enumerate(repeats)]


def ends(load):
    """Each exposure's last day, and whether it is inferred."""
    inferred = dict(load.rows("results.fact_detail", "source_id end_inferred"))
    found = load.rows("drug_exposure", "drug_exposure_id drug_exposure_end_date")
    return {key: (str(end), inferred.get(key, False)) for key, end in found}


def test_the_ladder_of_end_dates(load):
    one_tablet = [{"doseQuantity": {"value": 1, "unit": "tablet"}}]
    supply = {"expectedSupplyDuration": quantity(30, "d")}
    in_hospital = {"encounter": ref("Encounter/1")}
    week, days = {"boundsDuration": quantity(1, "wk")}, {"boundsDuration": quantity(3, "d")}
    # Each is written on 1 January 2020, during a stay that ends on the 5th if it names one.
    cases = [
        ({"dosageInstruction": dosing({"boundsPeriod": {"end": "2020-01-09"}})}, "2020-01-09", False),
        ({"dosageInstruction": dosing({"boundsPeriod": {"end": "2020-02"}})}, "2020-02-29", True),
        ({"dosageInstruction": dosing(week, days), "dispenseRequest": supply}, "2020-01-10", True),
        ({"dosageInstruction": dosing(TWICE_DAILY | {"count": 10})}, "2020-01-05", True),
        ({"dispenseRequest": supply | {"numberOfRepeatsAllowed": 1}}, "2020-02-29", True),
        (
            {
                "dosageInstruction": dosing(TWICE_DAILY, doseAndRate=one_tablet),
                "dispenseRequest": {"quantity": {"value": 28, "unit": "tablets"}},
            },
            "2020-01-14",
            True,
        ),
        ({"dispenseRequest": {"validityPeriod": {"end": "2020-01-03"}}}, "2020-01-03", True),
        ({"dispenseRequest": {"validityPeriod": {"end": "2019-01-01"}}}, "2020-01-30", True),
        ({"status": "active"}, "2022-06-01", True),
        ({"status": "active", "courseOfTherapyType": coded("acute")}, "2020-01-30", True),
        (in_hospital, "2020-01-05", True),
        (in_hospital | {"category": [coded("discharge")]}, "2020-01-30", True),
        ({"status": "stopped"}, "2020-01-30", True),
    ]
    requests = [prescription(str(n), code=str(n), **elements) for n, (elements, *_) in enumerate(cases)]
    load(patient(), encounter(), condition(onsetDateTime="2022-06-01"), *requests)
    found = ends(load)
    for n, (elements, *expected) in enumerate(cases):
        assert found[id_of(f"MedicationRequest/{n}")] == tuple(expected), elements


def test_renewals_join_up_but_separate_courses_do_not(load):
    load(
        patient(deceasedDateTime="2021-01-10"),
        prescription("old", status="stopped", authoredOn="2015-01-01"),
        prescription("renewed", status="stopped"),
        prescription("current", status="active", authoredOn="2021-01-01"),
        prescription("course", code="723", status="stopped"),
        prescription("another", code="723", status="stopped", authoredOn="2020-06-01"),
    )
    expected = {
        "old": "2015-01-30",
        "renewed": "2020-12-31",
        "current": "2021-01-10",
        "course": "2020-01-30",
        "another": "2020-06-30",
    }
    assert ends(load) == {id_of(f"MedicationRequest/{name}"): (end, True) for name, end in expected.items()}


def test_statements_administrations_and_dispensings(load):
    ordered = {"validityPeriod": {"start": "2020-03-01", "end": "2020-03-04"}}
    load(
        patient(),
        drug_use("MedicationStatement", "1", effectivePeriod={"start": "2019-01-01", "end": "2019-06-30"}),
        drug_use("MedicationAdministration", "1", effectiveDateTime="2020-01-02T08:00:00Z"),
        drug_use("MedicationDispense", "1", whenHandedOver="2020-02-01", daysSupply={"value": 7}),
        drug_use("MedicationDispense", "2", authorizingPrescription=[ref("MedicationRequest/1")]),
        prescription(dispenseRequest=ordered),
    )
    columns = (
        "drug_exposure_start_date drug_exposure_end_date drug_type_concept_id days_supply verbatim_end_date"
    )
    assert load.rows("drug_exposure", columns) == [
        (date(2019, 1, 1), date(2019, 6, 30), 32830, None, date(2019, 6, 30)),
        (date(2020, 1, 2), date(2020, 1, 2), 32818, None, date(2020, 1, 2)),
        (date(2020, 2, 1), date(2020, 2, 7), 32825, 7, None),
        (date(2020, 3, 1), date(2020, 3, 4), 32825, None, None),
        (date(2020, 3, 1), date(2020, 3, 4), 32838, None, None),
    ]


def test_indications(load):
    load(
        patient(),
        patient("2"),
        condition(),
        condition("other", subject=ref("Patient/2")),
        prescription("linked", reasonReference=[ref("Condition/1")]),
        prescription("coded", reasonCode=[coded("38341003")]),
        prescription(
            "contained", reasonReference=[ref("#c")], contained=[condition("c", code=coded("25064002"))]
        ),
        prescription("stranger's", reasonReference=[ref("Condition/other")]),
    )
    assert dict(load.rows("results.fact_detail", "source_id indication_concept_id")) == {
        id_of("MedicationRequest/linked"): local_concept_id("SNOMED", "422587007"),
        id_of("MedicationRequest/coded"): local_concept_id("SNOMED", "38341003"),
        id_of("MedicationRequest/contained"): local_concept_id("SNOMED", "25064002"),
        id_of("MedicationRequest/stranger's"): None,
    }


def test_a_medication_is_found_inline_contained_or_when_it_arrives(load):
    counts = load(
        prescription("later", medicationReference=ref("Medication/1")),
        prescription("named", medicationReference=ref("Medication/1") | {"display": "Coumadin"}),
        prescription("contained", medicationReference=ref("#1"), contained=[medication(code=coded("5640"))]),
        prescription("inline"),
        patient(),
    )
    assert counts["MedicationRequest"] == (4, 3)
    assert load.reasons() == {"line 1": "waits for its Medication, which is not loaded"}
    assert load.rows("drug_exposure", "drug_source_value") == [("1191",), ("5640",), ("coumadin",)]
    load(medication())
    assert load.rows("drug_exposure", "drug_source_value") == [("11289",), ("11289",), ("1191",), ("5640",)]


def test_mixes_and_local_codes_get_drug_names(load):
    listed = [
        {"system": MIMIC + "formulary-drug-cd", "value": "MERO1I"},
        {"system": MIMIC + "name", "value": "Meropenem"},
    ]
    mix = [
        {"itemReference": ref("Medication/1")},
        {"itemCodeableConcept": {"text": "Sodium chloride"}},
        {"itemCodeableConcept": {"text": "Water"}, "isActive": False},
        {"itemReference": ref("Medication/mix")},
    ]
    bare = coded("MERO1I", system=MIMIC + "formulary-drug-cd")
    load(
        patient(),
        medication("mix", code=None, ingredient=mix),
        prescription("mix", medicationReference=ref("Medication/mix")),
        prescription("bare", medicationCodeableConcept=bare),
    )
    load(medication(code=coded("63323050831", system=MIMIC + "ndc"), identifier=listed))
    found = load.by_id("drug_exposure", "drug_source_value drug_source_concept_id")
    assert sorted((code, load.names()[concept_id]) for code, concept_id in found.values()) == [
        ("63323050831", "Meropenem"),
        ("MERO1I", "Meropenem"),
        ("sodium chloride", "Sodium chloride"),
    ]


def test_a_bare_code_is_named_after_what_was_mostly_prescribed(load):
    def dose(number):
        charted = {"effectiveDateTime": "2020-01-02", "request": ref(f"MedicationRequest/{number}")}
        return drug_use("MedicationAdministration", number, code="bare", **charted)

    load(patient(), dose("1"), dose("2"), dose("3"))
    load(
        medication(),
        prescription("1", medicationReference=ref("Medication/1")),
        prescription("2", medicationReference=ref("Medication/1")),
        prescription("3", medicationCodeableConcept={"text": "Aspirin"}),
    )
    assert load.names()[local_concept_id("RxNorm", "bare")] == "Warfarin"
    assert ends(load)[id_of("MedicationAdministration/1")] == ("2020-01-02", False)
