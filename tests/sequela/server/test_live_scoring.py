"""A patient who is scored alone gets the rows that the batch gave, or would give."""

import pytest

from fhir_adapter.notifications import Message
from sequela.server import live
from tests.fhir_adapter.support import attachment, coded, document, id_of, ref
from tests.sequela.server.live_support import ask, results, send, story, surest_case
from tests.support import rows_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def hospital(serving, copy_scored):
    with serving(copy_scored(), services=[live.running]) as client:
        yield client.hospital


def cases_of(hospital, name):
    return ask(hospital, f"SELECT * FROM results.adr_case WHERE person_id = {id_of(f'Patient/{name}')}")


def test_rescoring_unchanged_patients_changes_nothing(hospital):
    scorer = hospital.worker.scorer
    with hospital.reading() as db:
        before = results(db)
        persons = [person_id for (person_id,) in rows_of(db, "cdm.person", "person_id")]
    with_finding = surest_case(hospital)["person_id"]
    assert before["results.written_row"]

    def rescore(db):
        scorer.follow(db)
        scorer.withdraw(db, persons)
        assert not db.count("results.adr_case")
        assert not db.count("results.written_row")
        for group in (persons[4:], persons[:1], persons[1:4], [with_finding]):
            scorer.update(db, group)

    hospital.worker.run(rescore)
    with hospital.reading() as db:
        for table, rows in results(db).items():
            assert rows == before[table], table


def test_a_reaction_is_scored_and_written_back_and_goes_when_deleted(hospital):
    case, heard = surest_case(hospital), []
    hospital.worker.listeners.append(heard.append)
    patient, course, reaction = story("new", case)
    send(hospital, patient, course)
    with hospital.reading() as db:
        before = results(db)

    send(hospital, reaction)
    (scored,) = cases_of(hospital, "new")
    assert scored["drug_concept_id"] == case["drug_concept_id"]
    assert scored["probability"] > 0.8
    assert 0 < scored["credibility"] <= 1
    (written,) = ask(hospital, f"SELECT * FROM cdm.observation WHERE person_id = {scored['person_id']}")
    assert written["observation_event_id"] == id_of("Condition/new")
    assert heard[-1] == [id_of("Patient/new")]

    send(hospital, Message("delete", "Condition/new"))
    with hospital.reading() as db:
        assert results(db) == before


def test_a_note_and_codes_that_the_run_never_met_reach_the_same_model(hospital):
    case = surest_case(hospital)
    patient, course, reaction = story("worded", case)
    course["medicationCodeableConcept"] = coded("a", f"{case['drug_name']} 7 mg capsule", "http://formulary")
    reaction["code"] = coded("b", case["reaction_name"], "http://complaints")
    noted = story("noted", case)
    note = document(
        "noted",
        attachment(f"Complains of {case['reaction_name'].lower()}."),
        subject=ref("Patient/noted"),
        date=f"{reaction['onsetDateTime']}T10:00:00Z",
    )
    send(hospital, *story("coded", case), patient, course, reaction, *noted[:2], note)

    columns = ("drug_concept_id", "reaction_concept_id", "belief", "probability", "plausibility")
    coded_case, *others = (
        [[row[column] for column in columns] for row in cases_of(hospital, name)]
        for name in ("coded", "worded", "noted")
    )
    assert coded_case
    assert others == [coded_case, coded_case]
