-- For each drug and reaction, the episodes on the day that a course starts and in the :days either side.
WITH totals AS (
    SELECT drug_id, COUNT(*) AS starts, COUNT(*) FILTER (WHERE explained) AS explained_starts
    FROM work.course_start
    GROUP BY drug_id
),
near AS (
    SELECT
        s.drug_id, e.reaction_concept_id,
        COUNT(*) FILTER (WHERE e.event_date < s.start_date) AS earlier,
        COUNT(*) FILTER (WHERE e.event_date = s.start_date) AS same_day,
        COUNT(*) FILTER (WHERE e.event_date = s.start_date AND s.explained) AS same_day_explained,
        COUNT(*) FILTER (WHERE e.event_date > s.start_date) AS later
    FROM work.course_start AS s
    JOIN work.fitted_episode AS e ON e.person_id = s.person_id
    WHERE e.exact AND ABS(days_between(s.start_date, e.event_date)) <= :days
    GROUP BY s.drug_id, e.reaction_concept_id
)
SELECT near.*, totals.starts, totals.explained_starts
FROM near
JOIN totals ON totals.drug_id = near.drug_id
ORDER BY near.reaction_concept_id, near.drug_id
