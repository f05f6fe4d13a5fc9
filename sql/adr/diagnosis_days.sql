-- Each diagnosis date, and whether the patient had that diagnosis before.
SELECT
    person_id, concept_id, start_date,
    start_date > MIN(start_date) OVER (PARTITION BY person_id, concept_id) AS repeated
FROM work.diagnosis
GROUP BY person_id, concept_id, start_date
