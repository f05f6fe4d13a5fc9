-- One row: how many of a table's rows name a visit that is absent, or that is someone else's.
-- Nearly every row has its patient's visit, so only the others are looked at twice.
WITH strays AS (
    SELECT fact.visit_occurrence_id, count(*) AS row_count
    FROM :target AS fact
    LEFT JOIN cdm.visit_occurrence AS own
        ON own.visit_occurrence_id = fact.visit_occurrence_id AND own.person_id = fact.person_id
    WHERE fact.visit_occurrence_id IS NOT NULL AND own.visit_occurrence_id IS NULL
    GROUP BY fact.visit_occurrence_id
)
SELECT
    CAST(sum(row_count) FILTER (WHERE NOT is_present) AS BIGINT) AS absent_visit,
    CAST(sum(row_count) FILTER (WHERE is_present) AS BIGINT) AS foreign_visit
FROM (
    SELECT strays.row_count, count(anyones.visit_occurrence_id) > 0 AS is_present
    FROM strays
    LEFT JOIN cdm.visit_occurrence AS anyones ON anyones.visit_occurrence_id = strays.visit_occurrence_id
    GROUP BY strays.visit_occurrence_id, strays.row_count
) AS named_visits
