-- Runs of changed patients whose notes come to about :page_bytes: the first and last of each, and its number of notes.
WITH patient AS (
    SELECT person_id, notes, SUM(bytes) OVER (ORDER BY person_id) AS bytes_so_far FROM work.note_person
)
SELECT MIN(person_id) AS first_person, MAX(person_id) AS last_person, CAST(SUM(notes) AS BIGINT) AS notes
FROM patient
GROUP BY FLOOR(bytes_so_far / :page_bytes)
ORDER BY last_person
