-- Courses and diagnoses on the line of days, once for each period that their windows can reach.
WITH causes AS (
    SELECT person_id, TRUE AS is_drug, ingredient_id AS concept_id, start_date, end_date
    FROM work.treatment
    WHERE precision = 'day'
    UNION ALL
    SELECT person_id, FALSE AS is_drug, concept_id, start_date, start_date AS end_date
    FROM work.diagnosis
    WHERE precision IN ('day', 'stay')
)

SELECT
    c.is_drug,
    c.concept_id,
    p.stratum,
    p.first_position + days_between(p.start_date, c.start_date) AS start_position,
    p.first_position + days_between(p.start_date, c.end_date) AS end_position,
    p.first_position,
    p.stop_position
FROM causes AS c
INNER JOIN work.baseline_period AS p
    ON p.person_id = c.person_id AND c.start_date <= p.end_date AND c.end_date + :reach_days >= p.start_date
