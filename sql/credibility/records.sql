-- The patient-days that the network learns from: every day on which a reaction is known to have begun,
-- and for comparison four days spread over each observation period and the middle of each hospital stay.
WITH eighth AS (
    SELECT 1 AS eighths UNION ALL SELECT 3 UNION ALL SELECT 5 UNION ALL SELECT 7
),

patient_day AS (
    SELECT person_id, event_date AS record_date
    FROM work.reaction_episode
    WHERE precision = 'day'
    UNION
    SELECT person_id, start_date + CAST(FLOOR(days_between(start_date, end_date) * eighths / 8.0) AS INTEGER)
    FROM work.period
    CROSS JOIN eighth
    UNION
    SELECT person_id, start_date + CAST(FLOOR(days_between(start_date, end_date) / 2.0) AS INTEGER)
    FROM work.visit
    WHERE inpatient
)

SELECT ROW_NUMBER() OVER (ORDER BY person_id, record_date) AS record_id, person_id, record_date
FROM patient_day
