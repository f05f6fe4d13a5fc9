-- Runs of patients whose notes come to about :page_bytes: the last patient of each, and its number of notes.
WITH patient AS (
    SELECT
        person_id,
        COUNT(*) AS notes,
        SUM(SUM(:row_bytes + COALESCE(BIT_LENGTH(note_text), 0) / 8)) OVER (ORDER BY person_id) AS bytes_so_far
    FROM cdm.note
    WHERE person_id IS NOT NULL AND (:everyone OR person_id IN (SELECT person_id FROM work.note_person))
    GROUP BY person_id
)
SELECT MAX(person_id) AS last_person, CAST(SUM(notes) AS BIGINT) AS notes
FROM patient
GROUP BY FLOOR(bytes_so_far / :page_bytes)
ORDER BY last_person
