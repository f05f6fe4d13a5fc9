-- For each drug and reaction, the episodes on the day that a course starts, in the :days either side,
-- and in the :soon days after it.
WITH totals AS (
    SELECT drug_id, COUNT(*) AS starts, COUNT(*) FILTER (WHERE explained) AS explained_starts
    FROM work.course_start
    GROUP BY drug_id
),
lags AS (
    SELECT s.drug_id, s.explained, e.reaction_concept_id, days_between(s.start_date, e.event_date) AS days
    FROM work.course_start AS s
    JOIN work.usable_episode AS e ON e.person_id = s.person_id
    WHERE e.exact AND days_between(s.start_date, e.event_date) BETWEEN -:days AND :soon
),
near AS (
    SELECT
        drug_id, reaction_concept_id,
        COUNT(*) FILTER (WHERE days < 0) AS earlier,
        COUNT(*) FILTER (WHERE days = 0) AS same_day,
        COUNT(*) FILTER (WHERE days = 0 AND explained) AS same_day_explained,
        COUNT(*) FILTER (WHERE days BETWEEN 1 AND :days) AS later,
        COUNT(*) FILTER (WHERE days >= 0) AS soon,
        COUNT(*) FILTER (WHERE days >= 0 AND explained) AS soon_explained
    FROM lags
    GROUP BY drug_id, reaction_concept_id
)
SELECT near.*, totals.starts, totals.explained_starts
FROM near
JOIN totals ON totals.drug_id = near.drug_id
ORDER BY near.reaction_concept_id, near.drug_id
