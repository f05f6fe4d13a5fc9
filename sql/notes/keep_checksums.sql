-- Records the state in which the changed patients' notes have now been read.
DELETE FROM results.note_checksum WHERE person_id IN (SELECT person_id FROM work.note_person);

INSERT INTO results.note_checksum (person_id, notes_sum)
SELECT person_id, notes_sum FROM work.note_person WHERE notes_sum IS NOT NULL
