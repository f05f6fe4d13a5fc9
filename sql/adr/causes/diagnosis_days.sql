-- Each diagnosis date, and whether the disease may be older: the patient had that diagnosis before, or had
-- hardly any visit at which it could have been made.
WITH days AS (
    SELECT
        person_id, concept_id, start_date,
        start_date > MIN(start_date) OVER (PARTITION BY person_id, concept_id) AS repeated
    FROM work.diagnosis
    GROUP BY person_id, concept_id, start_date
),
visits AS (
    SELECT person_id, start_date, ROW_NUMBER() OVER (PARTITION BY person_id ORDER BY start_date) AS place
    FROM work.visit
    GROUP BY person_id, start_date
),
openings AS (
    SELECT person_id, MAX(start_date) AS last_date FROM visits WHERE place <= :visits GROUP BY person_id
)
SELECT d.person_id, d.concept_id, d.start_date, d.repeated OR COALESCE(d.start_date <= o.last_date, FALSE) AS repeated
FROM days AS d
LEFT JOIN openings AS o ON o.person_id = d.person_id
