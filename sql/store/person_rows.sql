-- One store row per person, or per cohort entry. With no index date given, it is the end of the person's
-- observation (or their death, if earlier), or its start when time runs forward.
WITH observed AS (
    SELECT person_id, min(start_date) AS start_date, max(end_date) AS end_date
    FROM work.period
    GROUP BY person_id
),
entry AS (
    SELECT DISTINCT
        s.person_id,
        COALESCE(
            e.start_date, CASE WHEN :forward THEN o.start_date ELSE LEAST(o.end_date, s.death_date) END
        ) AS index_date
    FROM work.subject AS s
    LEFT JOIN observed AS o ON o.person_id = s.person_id
    LEFT JOIN work.store_entry AS e ON e.person_id = s.person_id
    WHERE NOT :in_cohort OR e.person_id IS NOT NULL
)
SELECT
    row_number() OVER (ORDER BY person_id, index_date) - 1 AS row_id,
    person_id,
    CAST(NULL AS BIGINT) AS visit_occurrence_id,
    index_date
FROM entry
