"""A patient who is scored alone gets the rows that the batch gave."""

from sequela.server import live
from tests.support import rows_of

SCORED = ["results.adr_episode", "results.adr_case", "results.adr_assessment", "results.adr_signal"]
WRITTEN = {
    "cdm.observation": "person_id observation_date value_as_number value_as_concept_id observation_event_id",
    "cdm.note": "person_id note_date note_title note_text",
}


def results(db):
    scored = {table: rows_of(db, table) for table in SCORED}
    written = {table: rows_of(db, table, columns) for table, columns in WRITTEN.items()}
    return (
        scored
        | written
        | {table: db.count(table) for table in ("cdm.fact_relationship", "results.written_row")}
    )


def test_rescoring_unchanged_patients_changes_nothing(serving, scored):
    with serving(scored, services=[live.running]) as client:
        worker = client.hospital.worker
        with client.hospital.reading() as db:
            before = results(db)
            persons = sorted({row[0] for row in rows_of(db, "results.adr_episode", "person_id")})
            with_findings = [
                row[0] for row in rows_of(db, "cdm.observation", "person_id observation_id") if row[1] < 0
            ]
        assert with_findings

        def rescore(db):
            worker.scorer.follow(db)
            worker.scorer.withdraw(db, persons)
            assert not db.count("results.adr_case")
            for group in [with_findings[:1], persons[:1], persons[1:4], persons[4:]]:
                worker.scorer.update(db, group)

        worker.run(rescore)
        with client.hospital.reading() as db:
            after = results(db)
    for table, rows in before.items():
        assert after[table] == rows, table
