-- How many of the subjects' :notes have a text that can be read, and never has been.
SELECT COUNT(*) FILTER (WHERE LENGTH(note.note_text) BETWEEN 1 AND :max_characters) AS notes
FROM :notes AS note
WHERE note.person_id IN (SELECT person_id FROM work.subject)
    AND NOT EXISTS (
        SELECT 1 FROM results.note_read AS done WHERE done.note_id = note.note_id AND done.person_id = note.person_id
    )
