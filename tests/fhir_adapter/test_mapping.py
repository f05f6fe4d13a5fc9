from datetime import date, datetime

from omop_adapter.ids import local_concept_id
from tests.fhir_adapter.support import (
    LOINC,
    RXNORM,
    SUBJECT,
    attachment,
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

OMB = "http://hl7.org/fhir/us/core/StructureDefinition/us-core-"


def categories(kind, *codes):
    return {
        "url": OMB + kind,
        "extension": [{"url": "ombCategory", "valueCoding": {"code": c}} for c in codes],
    }


def test_patients_with_death_race_and_partial_birth_dates(load):
    mrn = [{"system": "urn:mrn", "value": "MRN-778899"}]
    load(
        patient(
            "MRN-778899",
            identifier=mrn,
            deceasedDateTime="2021-03-04T05:06:07+01:00",
            extension=[categories("race", "2054-5"), categories("ethnicity", "2135-2")],
        ),
        patient("2", gender="male", birthDate="1980", extension=[categories("race", "2054-5", "2106-3")]),
        patient("3", gender="other", birthDate=None),
    )
    columns = (
        "gender_concept_id year_of_birth month_of_birth day_of_birth race_concept_id ethnicity_concept_id"
    )
    assert load.by_id("person", columns) == {
        id_of("Patient/MRN-778899"): (8532, 1970, 5, 6, 8516, 38003563),
        id_of("Patient/2"): (8507, 1980, None, None, 1546847, 0),
        id_of("Patient/3"): (0, None, None, None, 0, 0),
    }
    assert load.rows("death", "person_id death_date") == [(id_of("Patient/MRN-778899"), date(2021, 3, 4))]
    assert "778899" not in str(load.snapshot())


def test_nested_encounters_are_one_visit(load):
    load(
        patient(),
        encounter("stay", kind="EMER"),
        encounter("icu", "2020-01-02", "2020-01-03", "ACUTE", partOf=ref("Encounter/stay")),
        encounter("scan", "2020-01-02", "2020-01-02", "AMB", partOf=ref("Encounter/icu")),
        encounter("a", partOf=ref("Encounter/b")),
        encounter("b", partOf=ref("Encounter/a")),
        condition(encounter=ref("Encounter/scan")),
    )
    stay, icu, scan, a, b = (id_of(f"Encounter/{name}") for name in ("stay", "icu", "scan", "a", "b"))
    assert load.by_id("visit_occurrence", "visit_concept_id") == {stay: (262,), a: (9201,), b: (9201,)}
    assert load.by_id("visit_detail", "visit_occurrence_id parent_visit_detail_id") == {
        icu: (stay, None),
        scan: (stay, icu),
    }
    assert load.rows("condition_occurrence", "visit_occurrence_id visit_detail_id") == [(stay, scan)]


def test_a_stay_under_way_ends_with_its_latest_record(load):
    ongoing = encounter(end=None, status="in-progress")
    load(patient(), ongoing, encounter("2", end=None), condition(encounter=ref("Encounter/1")))
    assert load.by_id("visit_occurrence", "visit_end_date visit_type_concept_id") == {
        id_of("Encounter/1"): (date(2020, 1, 2), 32220),
        id_of("Encounter/2"): (date(2020, 1, 1), 32827),
    }


def test_dates_keep_their_local_day_and_their_precision(load):
    load(
        patient(),
        encounter(),
        condition("late", onsetDateTime="2020-01-02T23:30:00.123-08:00"),
        condition("leap", onsetDateTime="2016-12-31T23:59:60Z"),
        condition("month", onsetDateTime="2019-02", abatementDateTime="2019-02"),
        condition("year", onsetDateTime="1995"),
        condition("age", onsetDateTime=None, onsetAge=quantity(10, "a"), recordedDate="2020-01-01"),
        condition("stay", onsetDateTime=None, encounter=ref("Encounter/1")),
        condition("undated", onsetDateTime=None),
        condition("impossible", onsetDateTime="2020-02-30"),
    )
    precision = dict(load.rows("results.fact_detail", "source_id precision"))
    found = load.by_id("condition_occurrence", "condition_start_datetime condition_end_date")
    assert {key: (*row, precision.get(key)) for key, row in found.items()} == {
        id_of("Condition/late"): (datetime(2020, 1, 2, 23, 30), None, None),
        id_of("Condition/leap"): (datetime(2016, 12, 31, 23, 59, 59), None, None),
        id_of("Condition/month"): (datetime(2019, 2, 1), date(2019, 2, 28), "month"),
        id_of("Condition/year"): (datetime(1995, 1, 1), None, "year"),
        id_of("Condition/age"): (datetime(1980, 5, 5), None, "year"),
        id_of("Condition/stay"): (datetime(2020, 1, 1), date(2020, 1, 5), "stay"),
    }
    assert "no date" in load.reasons()["line 9"] and "not a real" in load.reasons()["line 10"]
    assert load.rows("observation_period", "observation_period_start_date observation_period_end_date") == [
        (date(2016, 12, 31), date(2020, 1, 5))
    ]


def test_observation_values(load):
    normal = [{"low": quantity(0.6, "mg/dL"), "high": quantity(1.2, "mg/dL")}]
    other_unit = [{"low": quantity(53, "umol/L")}]
    lab = [coded("laboratory")]
    load(
        patient(),
        observation("bound", valueQuantity=quantity(0.2, "mg/dL", comparator="<"), referenceRange=normal),
        observation("zero", valueQuantity=quantity(0, "puffs"), referenceRange=other_unit),
        observation("count", valueInteger=3),
        observation("typed", valueString=">= 7.5"),
        observation(
            "titre", category=lab, valueRatio={"numerator": {"value": 1}, "denominator": {"value": 64}}
        ),
        observation("smoker", valueCodeableConcept=coded("8517006", "Former smoker")),
        observation("no", valueBoolean=False),
        observation("remark", valueString="haemolysed"),
    )
    columns = "value_as_number operator_concept_id unit_concept_id range_low range_high value_source_value"
    assert load.by_id("measurement", columns) == {
        id_of("Observation/bound"): (0.2, 4171756, 8840, 0.6, 1.2, "<0.2"),
        id_of("Observation/zero"): (0, None, 0, None, None, None),
        id_of("Observation/count"): (3, None, None, None, None, None),
        id_of("Observation/typed"): (7.5, 4171755, None, None, None, ">= 7.5"),
        id_of("Observation/titre"): (None, None, None, None, None, "1:64"),
    }
    assert load.by_id("observation", "value_as_concept_id value_as_string visit_occurrence_id") == {
        id_of("Observation/smoker"): (local_concept_id("SNOMED", "8517006"), "Former smoker", None),
        id_of("Observation/no"): (4188540, "No", None),
        id_of("Observation/remark"): (None, "haemolysed", None),
    }


def test_each_component_is_a_measurement(load_duck):
    parts = [
        {"code": coded("8480-6", system=LOINC), "valueQuantity": quantity(120, "mm[Hg]")},
        {"code": coded("8462-4", system=LOINC), "valueQuantity": quantity(80, "mm[Hg]")},
        {"code": coded("8478-0", system=LOINC), "dataAbsentReason": coded("unknown")},
    ]
    counts = load_duck(patient(), observation(code=coded("85354-9", system=LOINC), component=parts))
    assert counts["Observation"] == (1, 1)
    found = load_duck.by_id("measurement", "measurement_source_value value_as_number")
    assert sorted(found.values()) == [("8462-4", 80), ("8480-6", 120)]


def test_what_did_not_happen_is_counted_and_never_an_event(load_duck):
    refused = [
        (condition("1", verificationStatus=coded("refuted")), "refuted"),
        (condition("2", verificationStatus=coded("entered-in-error")), "entered-in-error"),
        (condition("3", code=coded("160245001")), "nothing is known"),
        (condition("4", modifierExtension=[{"url": "urn:negated"}]), "modifier extension"),
        (condition("5", subject=ref("Group/1")), "Patient"),
        (condition("6", verificationStatus={"text": "Refuted"}), "refuted"),
        (condition("7", verificationStatus=coded("410516002", "Known absent")), "known-absent"),
        (observation("1", status="cancelled"), "cancelled"),
        (observation("2", dataAbsentReason=coded("error")), "no result"),
        (prescription("1", doNotPerform=True), "not to give"),
        (prescription("2", intent="proposal"), "proposal"),
        (prescription("3", medicationCodeableConcept=None), "names no drug"),
        (drug_use("MedicationStatement", "1", status="not-taken"), "not-taken"),
        (drug_use("MedicationStatement", "2", dateAsserted="2020-01-01"), "unknown time"),
        (drug_use("MedicationAdministration", "1", dosage={"method": coded("Not Given")}), "not given"),
        (resource("Procedure", "1", SUBJECT, {"status": "not-done"}), "not-done"),
        (resource("AdverseEvent", "1", SUBJECT, {"actuality": "potential"}), "potential"),
        (resource("Claim", "1", {}, {}), "not mapped"),
    ]
    load_duck(*(each for each, _ in refused), patient())
    reasons = load_duck.reasons()
    for line, (_, words) in enumerate(refused, 1):
        assert words in reasons[f"line {line}"]
    assert [table for table, rows in load_duck.snapshot().items() if rows] == ["cdm.person"]


def test_allergies_adverse_events_procedures_and_vaccines(load_duck):
    who = {"patient": ref("Patient/1")}
    allergy = {
        "category": ["medication"],
        "code": coded("7980", "Penicillin G", RXNORM),
        "recordedDate": "2020-01-01",
        "reaction": [{"manifestation": [coded("247472004", "Hives")], "onset": "2019-12-30"}],
    }
    vaccine = coded("140", "Influenza", "http://hl7.org/fhir/sid/cvx")
    period = {"start": "2020-01-01", "end": "2020-01-02"}
    load_duck(
        patient(),
        resource("AllergyIntolerance", "1", who, allergy),
        resource("AdverseEvent", "1", SUBJECT, {"event": coded("271807003"), "date": "2020-01-03"}),
        resource("Procedure", "1", SUBJECT, {"code": coded("80146002"), "performedPeriod": period}),
        resource("Immunization", "1", who, {"vaccineCode": vaccine, "occurrenceDateTime": "2020-01-04"}),
    )
    assert load_duck.rows("observation", "observation_concept_id value_as_concept_id") == [
        (439224, local_concept_id("RxNorm", "7980"))
    ]
    assert load_duck.rows("condition_occurrence", "condition_source_value condition_start_date") == [
        ("247472004", date(2019, 12, 30)),
        ("271807003", date(2020, 1, 3)),
    ]
    assert load_duck.rows("procedure_occurrence", "procedure_end_date") == [(date(2020, 1, 2),)]
    assert load_duck.rows("drug_exposure", "drug_source_value drug_exposure_end_date") == [
        ("140", date(2020, 1, 4))
    ]


def test_notes_are_decoded_and_stored_once(load):
    text = "Übelkeit seit gestern.\nNo rash."
    report = {
        "presentedForm": [attachment(text)],
        "effectiveDateTime": "2020-01-01",
        "encounter": ref("Encounter/1"),
    }
    html = "<style>p {}</style><p>Dry &amp; itchy</p><p>No fever</p>"
    load(
        resource("DiagnosticReport", "copy", SUBJECT, report),
        document("note", attachment(text), context={"encounter": [ref("Encounter/1")]}),
        document("again", attachment(text, "text/plain; charset=ISO-8859-1", "latin-1"), date="2020-06-01"),
        document("html", attachment("%PDF", "application/pdf"), attachment(html, "text/html")),
        document("scan", attachment("%PDF", "application/pdf")),
        document("broken", attachment(text, charset="latin-1")),
        resource("DiagnosticReport", "brief", SUBJECT, {"conclusion": "Clear lungs", "issued": "2020-01-01"}),
        patient(),
        encounter(),
    )
    assert load.by_id("note", "note_text") == {
        id_of("DocumentReference/note"): (text,),
        id_of("DocumentReference/again"): (text,),
        id_of("DocumentReference/html"): ("Dry & itchy\n\nNo fever",),
        id_of("DiagnosticReport/brief"): ("Clear lungs",),
    }
    assert sorted(load.reasons()) == ["line 1", "line 5", "line 6"]


def test_a_text_is_one_code_however_its_accents_are_encoded(load_duck):
    texts = ["Naus\u00e9e", "nause\u0301e"]
    load_duck(patient(), *(condition(str(at), code={"text": text}) for at, text in enumerate(texts)))
    assert load_duck.rows("condition_occurrence", "condition_source_value") == [("naus\u00e9e",)] * 2
