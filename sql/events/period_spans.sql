-- Each person's observation periods. One that is still open ends at the person's last record, and a person with
-- none gets the time from first to last record.
WITH stated AS (
    SELECT
        person_id,
        observation_period_start_date AS start_date,
        CASE WHEN NOT observation_period_end_date IN :open_ends THEN observation_period_end_date END AS end_date
    FROM cdm.observation_period
    WHERE person_id IN (SELECT person_id FROM work.subject)
),
given AS (
    SELECT * FROM stated WHERE coalesce(end_date, start_date) >= start_date
),
all_closed AS (
    SELECT person_id FROM given GROUP BY person_id HAVING count(end_date) = count(*)
),
seen AS (
    SELECT person_id, start_date, start_date AS end_date FROM work.event WHERE precision IN ('day', 'stay')
    UNION ALL
    SELECT person_id, start_date, end_date FROM work.visit
),
recorded AS (
    SELECT person_id, min(start_date) AS start_date, max(end_date) AS end_date
    FROM seen
    WHERE NOT EXISTS (SELECT 1 FROM all_closed WHERE all_closed.person_id = seen.person_id)
    GROUP BY person_id
)
SELECT
    coalesce(given.person_id, recorded.person_id) AS person_id,
    given.person_id IS NULL AS derived,
    coalesce(given.start_date, recorded.start_date) AS start_date,
    coalesce(given.end_date, GREATEST(recorded.end_date, given.start_date)) AS end_date
FROM given
FULL JOIN recorded ON recorded.person_id = given.person_id
