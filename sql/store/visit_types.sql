-- A flag cell for the type of each row's own visit.
SELECT
    row_id, 0 AS window_id, 'visit' AS domain, visit_concept_id AS concept_id, 0 AS value_concept_id,
    'visit_type' AS statistic, 1 AS value
FROM work.store_row
WHERE visit_concept_id <> 0
