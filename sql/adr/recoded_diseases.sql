-- Diseases that are coded again whenever the patient comes with any complaint: their records mostly repeat,
-- and have over :ratio times as many episodes on their own day as on each of the :days either side.
WITH recurrent AS (
    SELECT cause_id
    FROM work.onset
    WHERE kind = 'disease' AND cause_id NOT IN (SELECT concept_id FROM work.reaction)
    GROUP BY cause_id
    HAVING COUNT(*) >= 1.5 * COUNT(DISTINCT person_id)
)
SELECT o.cause_id
FROM work.onset AS o
JOIN recurrent ON recurrent.cause_id = o.cause_id
JOIN work.fitted_episode AS e ON e.person_id = o.person_id
WHERE o.kind = 'disease' AND ABS(days_between(o.start_date, e.event_date)) <= :days
GROUP BY o.cause_id
HAVING 2 * :days * COUNT(*) FILTER (WHERE e.event_date = o.start_date)
    > :ratio * COUNT(*) FILTER (WHERE e.event_date <> o.start_date)
