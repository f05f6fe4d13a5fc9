-- Removes the outdated notes' mentions, and the record that they were read.
DELETE FROM results.mention
WHERE person_id BETWEEN :first AND :last AND note_key IN (SELECT note_key FROM work.outdated_note);

DELETE FROM results.note_read
WHERE person_id BETWEEN :first AND :last AND note_key IN (SELECT note_key FROM work.outdated_note);
