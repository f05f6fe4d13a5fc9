-- A flag cell for the type of each row's own visit.
SELECT
    r.row_id, 0 AS window_id, 'visit' AS domain, v.visit_concept_id AS concept_id, 0 AS value_concept_id,
    'visit_type' AS statistic, 1 AS value
FROM work.store_row AS r
JOIN work.visit AS v ON v.person_id = r.person_id AND v.visit_occurrence_id = r.visit_occurrence_id
WHERE v.visit_concept_id <> 0
