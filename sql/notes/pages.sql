-- Runs of patients who together have about :page_notes notes: the last patient of each, and its notes.
WITH patient AS (
    SELECT person_id, COUNT(*) AS notes, SUM(COUNT(*)) OVER (ORDER BY person_id) AS notes_so_far
    FROM cdm.note
    WHERE person_id IS NOT NULL
    GROUP BY person_id
)
SELECT MAX(person_id) AS last_person, CAST(SUM(notes) AS BIGINT) AS notes
FROM patient
GROUP BY FLOOR((notes_so_far - 1) / :page_notes)
ORDER BY last_person
