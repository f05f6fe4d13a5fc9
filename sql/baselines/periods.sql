-- The observation periods of people with a reaction, laid end to end on one line of days:
-- a period covers positions first_position to stop_position - 1.
WITH periods AS (
    SELECT person_id, start_date, end_date, days_between(start_date, end_date) + 1 AS days
    FROM work.period
    WHERE person_id IN (SELECT person_id FROM :episodes AS episodes)
)

SELECT
    person_id,
    start_date,
    end_date,
    DENSE_RANK() OVER (ORDER BY person_id) - 1 AS stratum,
    CAST(SUM(days) OVER line - days AS BIGINT) AS first_position,
    CAST(SUM(days) OVER line AS BIGINT) AS stop_position
FROM periods
WINDOW line AS (ORDER BY person_id, start_date ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)
