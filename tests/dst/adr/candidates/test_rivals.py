"""How procedures and diagnoses are dated as rival causes."""

from dst.adr.causes.onsets import OPENING_VISITS
from tests.support import day

INPATIENT, BILL, CHARTED = 9201, 32821, 32817
COLECTOMY, DIALYSIS, INFUSION, ASTHMA = range(1_700_000_001, 1_700_000_005)


def test_procedures_last_until_discharge_and_bills_count_from_admission(chart):
    chart.concepts("Procedure", {COLECTOMY: "Colectomy", DIALYSIS: "Hemodialysis", INFUSION: "Infusion"})
    stay = chart.visits(10, length=8, concept=INPATIENT)
    done = [
        (COLECTOMY, 18, BILL, stay),
        (DIALYSIS, 12, CHARTED, stay),
        (DIALYSIS, 40, BILL, None),
        (INFUSION, 12, CHARTED, stay),
    ]
    columns = ("procedure_concept_id", "procedure_date", "procedure_type_concept_id", "visit_occurrence_id")
    rows = [dict(zip(columns, (concept, day(at), *rest), strict=True)) for concept, at, *rest in done]
    chart.add("procedure_occurrence", *rows)
    chart.build()
    assert chart.read("procedure", "concept_id start_date end_date is_surgery") == [
        (COLECTOMY, 10, 18, True),
        (DIALYSIS, 12, 18, False),
        (DIALYSIS, 40, 40, False),
    ]


def test_a_diagnosis_at_the_opening_visits_may_be_older_than_its_record(chart):
    chart.concepts("Condition", {ASTHMA: "Asthma"})
    for person, diagnosed in ((1, 50), (2, 200)):
        chart.visits(0, 50, 100, 150, 200, person_id=person)
        chart.conditions(ASTHMA, diagnosed, person_id=person)
    chart.conditions(ASTHMA, 0, person_id=3)
    chart.build()
    chart.db.materialize("work.diagnosis_day", "adr/causes/diagnosis_days", visits=OPENING_VISITS)
    assert chart.read("diagnosis_day", "person_id repeated") == [(1, True), (2, False), (3, False)]
