-- For each day on which a fact names no visit of its patient, the visit that covers the day, if any.
-- An inpatient stay wins, then the visit that began last, then the lowest id.
WITH days AS (
    SELECT DISTINCT fact.person_id, fact.start_date AS day
    FROM :recorded AS fact
    WHERE NOT EXISTS (
        SELECT 1 FROM work.visit AS own
        WHERE own.person_id = fact.person_id AND own.visit_occurrence_id = fact.visit_occurrence_id
    )
),
-- Most visits last a day and match by equality, which keeps the range join small.
covering AS (
    SELECT days.person_id, days.day, visit.visit_occurrence_id, visit.inpatient, visit.start_date
    FROM days
    JOIN work.visit AS visit ON visit.person_id = days.person_id AND visit.start_date = days.day
    UNION ALL
    SELECT days.person_id, days.day, visit.visit_occurrence_id, visit.inpatient, visit.start_date
    FROM days
    JOIN work.visit AS visit
        ON visit.person_id = days.person_id AND days.day > visit.start_date AND days.day <= visit.end_date
    WHERE visit.end_date > visit.start_date
),
ranked AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY person_id, day ORDER BY inpatient DESC, start_date DESC, visit_occurrence_id
        ) AS position
    FROM covering
)
SELECT person_id, day, visit_occurrence_id FROM ranked WHERE position = 1
