-- Diseases that are coded again whenever the patient comes with any complaint: their repeats have over
-- :ratio times as many episodes on their own day as on each of the :days either side.
-- `first_too` says that the same holds of their first records.
WITH near AS (
    SELECT
        d.concept_id, d.repeated,
        COUNT(*) FILTER (WHERE e.event_date = d.start_date) AS same_day,
        COUNT(*) FILTER (WHERE e.event_date <> d.start_date) AS other_days
    FROM work.diagnosis_day AS d
    JOIN work.fitted_episode AS e ON e.person_id = d.person_id
    WHERE ABS(days_between(d.start_date, e.event_date)) <= :days
        AND d.concept_id NOT IN (SELECT concept_id FROM work.reaction)
    GROUP BY d.concept_id, d.repeated
),
peaked AS (
    SELECT concept_id, repeated FROM near WHERE 2 * :days * same_day > :ratio * other_days
),
recurrent AS (
    SELECT concept_id
    FROM work.diagnosis_day
    GROUP BY concept_id
    HAVING 3 * COUNT(*) FILTER (WHERE repeated) >= COUNT(*)
)
SELECT concept_id, COUNT(*) = 2 AS first_too
FROM peaked
WHERE concept_id IN (SELECT concept_id FROM recurrent)
GROUP BY concept_id
HAVING BOOL_OR(repeated)
