-- Diseases that are coded whenever the patient comes with any complaint: most reactions, not just a few symptoms,
-- have over :ratio times as many episodes on the day of the code as on each of the :days either side.
-- This may hold of a disease's first records, of its repeats, or of both.
WITH near AS (
    SELECT
        d.concept_id, d.repeated,
        2 * :days * COUNT(*) FILTER (WHERE e.event_date = d.start_date)
            > :ratio * COUNT(*) FILTER (WHERE e.event_date <> d.start_date) AS peaked
    FROM work.diagnosis_day AS d
    JOIN work.usable_episode AS e ON e.person_id = d.person_id
    WHERE e.exact AND ABS(days_between(d.start_date, e.event_date)) <= :days
        AND d.concept_id NOT IN (SELECT concept_id FROM work.reaction)
    GROUP BY d.concept_id, d.repeated, e.reaction_concept_id
    HAVING COUNT(*) >= 3
),
recoded AS (
    SELECT concept_id, repeated
    FROM near
    GROUP BY concept_id, repeated
    HAVING COUNT(*) >= 5 AND 3 * COUNT(*) FILTER (WHERE peaked) >= 2 * COUNT(*)
)
SELECT concept_id, BOOL_OR(NOT repeated) AS first_too FROM recoded GROUP BY concept_id
