"""The shapes in which Epic, Cerner and converters write FHIR, and what each one means."""

from datetime import date

import pytest

from fhir_adapter import remap
from tests.fhir_adapter.support import (
    RXNORM,
    SUBJECT,
    attachment,
    bundle,
    coded,
    condition,
    document,
    drug_use,
    encounter,
    id_of,
    observation,
    patient,
    prescription,
    quantity,
    ref,
    resource,
)
from tests.support import add_rows

BIRTH_SEX = "http://hl7.org/fhir/us/core/StructureDefinition/us-core-birthsex"


def codings(*concepts, **elements):
    return {"coding": [coding for concept in concepts for coding in concept["coding"]], **elements}


def vaccine(resource_id, **elements):
    defaults = {"patient": ref("Patient/1"), "status": "completed", "vaccineCode": coded("140")}
    return resource("Immunization", resource_id, defaults, elements)


def in_order(rows, resource_type, count):
    return [rows[id_of(f"{resource_type}/{number}")] for number in range(count)]


def test_a_gender_is_read_if_it_is_plain_and_counted_if_not(load_duck, caplog):
    genders = {"female.": 8532, "F": 8532, " MALE": 8507, "m": 8507, "unknown": 0, "2": 0, "M/F": 0}
    by_birth = patient("born", gender="other", extension=[{"url": BIRTH_SEX, "valueCode": "F"}])
    load_duck(by_birth, *(patient(str(n), gender=gender) for n, gender in enumerate(genders)))
    found = dict(load_duck.rows("person", "person_id gender_concept_id"))
    assert in_order(found, "Patient", len(genders)) == list(genders.values())
    assert found[id_of("Patient/born")] == 8532
    assert "gender could not be read: 2." in caplog.text


def test_no_spelling_of_a_status_makes_an_event_of_what_did_not_happen(load_duck):
    statuses = {
        "EnteredInError": "has status entered-in-error",
        "canceled": "has status cancelled",
        "Not done.": "has status not-done",
        "on-hold": "not given",
        "storniert": "does not define",
    }
    dose = {"effectiveDateTime": "2020-01-02"}
    doses = [drug_use("MedicationAdministration", each, status=each, **dose) for each in statuses]
    load_duck(*doses, prescription(status="Discontinued"), patient(status="alive"))
    reasons = load_duck.reasons()
    assert [words in reasons.pop(f"line {n}") for n, words in enumerate(statuses.values(), 1)] == [True] * 5
    assert (reasons, load_duck.rows("drug_exposure", "drug_type_concept_id")) == ({}, [(32838,)])


def test_what_plainly_happened_loads_in_a_vendors_words(load_duck):
    def dose(dose_id, **elements):
        return drug_use("MedicationAdministration", dose_id, effectiveDateTime="2020-01-02", **elements)

    methods = ["Dose held", "Dose not given", "Hand-held nebulizer", "Swallow whole, do not crush"]
    load_duck(
        *(dose(str(n), dosage={"method": {"text": text}}) for n, text in enumerate(methods)),
        dose("given", status="Administered"),
        encounter(status="discharged"),
        condition(status="resolved"),
        observation(valueQuantity=quantity(5, "mg"), interpretation=coded("H")),
        patient(),
    )
    assert sorted(load_duck.reasons()) == ["line 1", "line 2"]


def test_an_empty_abatement_written_as_1900_does_not_date_a_condition(load_duck):
    dates = {"onsetDateTime": None, "recordedDate": "2020-03-04", "abatementDateTime": "1900-01-01"}
    load_duck(patient(), condition(**dates))
    assert load_duck.rows("condition_occurrence", "condition_start_date") == [(date(2020, 3, 4),)]


def test_a_class_of_the_vendors_own_is_read_by_its_words_or_counted(load_duck, caplog):
    discharged = {"hospitalization": {"dischargeDisposition": coded("home")}}
    cases = [
        ({"class": {"code": "13", "display": "Support OP Encounter"}}, 9202),
        ({"class": {"code": "1", "display": "Inpatient"}}, 9201),
        ({"class": {"code": "emergency."}}, 9203),
        ({"class": {"code": "UNK"}, "type": [{"text": "Office Visit"}]}, 9202),
        ({"class": {"code": "AMB"}, "type": [{"text": "Recurring"}]} | discharged, 9202),
        ({"class": {"code": "AMB"}} | discharged, 9201),
        ({"class": {"code": "2", "display": "Preadmission"}}, 0),
    ]
    load_duck(patient(), *(encounter(str(n), **elements) for n, (elements, _) in enumerate(cases)))
    found = dict(load_duck.rows("visit_occurrence", "visit_occurrence_id visit_concept_id"))
    assert in_order(found, "Encounter", len(cases)) == [concept_id for _, concept_id in cases]
    assert "class could not be read: 1." in caplog.text


def test_a_combination_keeps_every_ingredient_and_a_condition_every_code(load):
    def drug(name, *codes, text):
        concept = codings(*(coded(code, system=RXNORM) for code in codes), text=text)
        return prescription(name, medicationCodeableConcept=concept)

    both = codings(coded("422587007", "Nausea"), coded("422400008", "Vomiting"), coded("422587007", "Sick"))
    load(
        patient(),
        drug("product", "161", "5489", "857002", text="Hydrocodone-acetaminophen tablet"),
        drug("parts", "161", "5489", text="Norco"),
        drug("plain", "161", text="Acetaminophen tablet"),
        condition(code=both),
    )
    names = load.names()
    assert sorted(names[each] for (each,) in load.rows("drug_exposure", "drug_source_concept_id")) == [
        "Acetaminophen tablet",
        "Hydrocodone-acetaminophen tablet",
        "Norco",
    ]
    assert load.rows("condition_occurrence", "condition_source_value") == [("422400008",), ("422587007",)]

    add_rows(
        load.db,
        "cdm.concept",
        "concept_id vocabulary_id concept_code domain_id concept_class_id standard_concept",
        (1, "RxNorm", "161", "Drug", "Ingredient", "S"),
        (2, "RxNorm", "5489", "Drug", "Ingredient", "S"),
        (3, "RxNorm", "857002", "Drug", "Clinical Drug", "S"),
        (4, "SNOMED", "422587007", "Condition", "Disorder", "S"),
        (5, "SNOMED", "422400008", "Condition", "Disorder", "S"),
    )
    remap(load.db)
    drugs = load.by_id("drug_exposure", "drug_concept_id")
    assert (drugs[id_of("MedicationRequest/product")], sorted(drugs.values())) == (
        (3,),
        [(1,), (1,), (2,), (3,)],
    )
    assert load.rows("condition_occurrence", "condition_concept_id") == [(4,), (5,)]


def test_what_is_long_past_is_not_dated_by_its_recording(load_duck):
    recorded = {"onsetDateTime": None, "recordedDate": "2020-01-02"}
    cases = [
        ({"abatementDateTime": "2010-03-04"}, "2010-03-04", None),
        ({"abatementDateTime": "2020-02-01"}, "2020-01-02", None),
        ({"onsetString": "2015"}, "2015-01-01", "year"),
        ({"onsetPeriod": {"start": "2012-01-01", "end": "2012-12-31"}}, "2012-01-01", "year"),
        ({"onsetPeriod": {"start": "2012-02-01", "end": "2012-02-29"}}, "2012-02-01", "month"),
        ({"onsetPeriod": {"start": "2012-02-01", "end": "2012-02-01"}}, "2012-02-01", None),
    ]
    over = condition("over", onsetDateTime=None, clinicalStatus=coded("resolved"))
    in_visit = {"encounter": ref("Encounter/1")}
    load_duck(
        resource("Procedure", "1", SUBJECT | in_visit, {"code": coded("1"), "performedString": "As a child"}),
        vaccine("1", occurrenceString="At school", **in_visit),
        bundle(over, kind="document", timestamp="2020-01-02T10:00:00Z"),
        document("1", attachment("Nausea"), context={"period": {"start": "2011-05-01", "end": "2011-05-06"}}),
        patient(),
        encounter(),
        *(condition(str(n), **recorded | elements) for n, (elements, *_) in enumerate(cases)),
    )
    precision = dict(load_duck.rows("results.fact_detail", "source_id precision"))
    starts = load_duck.rows("condition_occurrence", "condition_occurrence_id condition_start_date")
    found = {key: [str(start), precision.get(key)] for key, start in starts}
    assert in_order(found, "Condition", len(cases)) == [expected for _, *expected in cases]
    assert load_duck.rows("note", "note_date") == [(date(2011, 5, 6),)]
    assert load_duck.reasons() == {
        "line 1": "is dated only in words",
        "line 2": "is dated only in words",
        "line 3, entry 1": "ended at an unknown time",
    }


def test_history_and_placeholder_dates_do_not_stretch_the_observation_period(load):
    load(
        patient(),
        encounter(),
        encounter("open", "2020-01-03", "2100-12-31T00:00:00Z", "AMB"),
        condition("listed", onsetDateTime="1995-03-04", category=[coded("problem-list-item")]),
        condition("unknown", onsetDateTime="1900-01-01"),
        vaccine("recalled", occurrenceDateTime="1975-06-07", primarySource=False),
        drug_use("MedicationStatement", "1", status="active", effectiveDateTime="2001-02-03"),
    )
    assert load.rows("observation_period", "observation_period_start_date observation_period_end_date") == [
        (date(2020, 1, 1), date(2020, 1, 5))
    ]


def test_short_courses_are_not_taken_for_thirty_days(load):
    twice_daily = {"timing": {"code": coded("BID")}, "doseAndRate": [{"doseQuantity": quantity(1, "tab")}]}
    load(
        patient(),
        encounter(end="2020-01-01", kind="EMER"),
        prescription("0", dosageInstruction=[twice_daily], dispenseRequest={"quantity": quantity(14, "tab")}),
        prescription("1", dosageInstruction=[{"timing": {"event": ["2020-01-03T08:00:00Z"]}}]),
        prescription("2", encounter=ref("Encounter/1"), category=[coded("inpatient")]),
    )
    ends = dict(load.rows("drug_exposure", "drug_exposure_id drug_exposure_end_date"))
    assert in_order(ends, "MedicationRequest", 3) == [date(2020, 1, day) for day in (7, 3, 1)]


@pytest.mark.parametrize(
    ("result", "stored"),
    [
        ({"valueQuantity": quantity(5, "mg", comparator="\u2264")}, (5, 4171754, "\u22645")),
        ({"valueQuantity": quantity(5, "mg", comparator="below")}, (None, None, "below5")),
        ({"interpretation": [coded("NEG", "Negative")]}, (None, None, "Negative")),
    ],
)
def test_a_bound_or_a_verdict_never_reads_as_a_plain_result(load_duck, result, stored):
    load_duck(patient(), observation(category=[coded("laboratory")], **result))
    assert load_duck.rows("measurement", "value_as_number operator_concept_id value_source_value") == [stored]
