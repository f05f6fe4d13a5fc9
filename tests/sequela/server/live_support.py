"""Resources in the simulated hospital's codes, and ways to send them and see what came of it."""

import json
import time

from fhir_adapter.notifications import Message
from tests.fhir_adapter.support import coded, condition, drug_use, patient, ref
from tests.support import day, query

SCORED = ["results.adr_episode", "results.adr_case", "results.adr_assessment", "results.adr_signal"]
# Without the ids, which are whichever were free.
WRITTEN = {
    "cdm.observation": "person_id observation_date value_as_number value_as_concept_id observation_event_id",
    "cdm.note": "person_id note_date note_title note_text",
}


def sorted_table(db, table, columns=None):
    """As Arrow, in which whole tables compare quickly."""
    rows = db.read(table)
    names = columns.split() if columns else rows.column_names
    return rows.select(names).sort_by([(name, "ascending") for name in names])


def results(db):
    scored = {table: sorted_table(db, table) for table in SCORED}
    written = {table: sorted_table(db, table, columns) for table, columns in WRITTEN.items()}
    counted = {table: db.count(table) for table in ("cdm.fact_relationship", "results.written_row")}
    return scored | written | counted


def message(resource):
    return Message("resource", None, json.dumps(resource))


def send(hospital, *messages):
    """Apply messages, or resources, as one batch."""
    hospital.inbox.put([each if isinstance(each, Message) else message(each) for each in messages])
    hospital.worker.drain()


def ask(hospital, text):
    with hospital.reading() as db:
        return db.fetch(query(text)).to_pylist()


def surest_case(hospital):
    """A written-back case: its pair, and how many days after the first dose it came."""
    return ask(
        hospital,
        """SELECT c.*, days_between(c.exposure_start_date, c.event_date) AS delay
        FROM results.adr_case AS c JOIN results.adr_signal AS s USING (drug_concept_id, reaction_concept_id)
        WHERE s.is_signal AND c.event_date > c.exposure_start_date AND c.event_date <= c.exposure_end_date
        ORDER BY c.probability DESC, c.episode_id LIMIT 1""",
    )[0]


def simulated_code(concept_id):
    return coded(f"S{concept_id}", system="Simulated")


def story(name, case, first_day=0):
    """A patient, a course of the case's drug, and its reaction after the same delay."""
    subject = {"subject": ref(f"Patient/{name}")}
    course = drug_use(
        "MedicationStatement",
        name,
        medicationCodeableConcept=simulated_code(case["drug_concept_id"]),
        effectivePeriod={"start": str(day(first_day)), "end": str(day(first_day + case["delay"] + 10))},
        **subject,
    )
    onset = str(day(first_day + case["delay"]))
    return (
        patient(name),
        course,
        condition(name, code=simulated_code(case["reaction_concept_id"]), onsetDateTime=onset, **subject),
    )


def wait_for_job(hospital, job_id, statuses=("done", "failed")):
    for _ in range(6000):
        jobs = ask(hospital, f"SELECT * FROM results.job WHERE job_id = {job_id}")
        if jobs and jobs[0]["status"] in statuses:
            return jobs[0]
        time.sleep(0.1)
    raise TimeoutError(f"Job {job_id} never became {statuses}")
