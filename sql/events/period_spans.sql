-- Each person's observation periods; for a person with none, the time from first to last record.
WITH given AS (
    SELECT person_id, observation_period_start_date AS start_date, observation_period_end_date AS end_date
    FROM cdm.observation_period
    WHERE observation_period_end_date >= observation_period_start_date
        AND person_id IN (SELECT person_id FROM work.subject)
),
seen AS (
    SELECT person_id, start_date, start_date AS end_date FROM work.event WHERE precision IN ('day', 'stay')
    UNION ALL
    SELECT person_id, start_date, end_date FROM work.visit
)
SELECT person_id, FALSE AS derived, start_date, end_date FROM given
UNION ALL
SELECT person_id, TRUE, min(start_date), max(end_date)
FROM seen
WHERE NOT EXISTS (SELECT 1 FROM given WHERE given.person_id = seen.person_id)
GROUP BY person_id
