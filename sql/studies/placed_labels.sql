-- The labels of one output that can be dated, in a stable order, with the span of each.
-- A visit is named only if its id is no other row's.
WITH visit AS (
    SELECT visit_occurrence_id, person_id, max(visit_end_date) AS end_date,
        sum(count(*)) OVER (PARTITION BY visit_occurrence_id) AS rows_with_id
    FROM cdm.visit_occurrence
    WHERE visit_occurrence_id IN (SELECT visit_occurrence_id FROM results.all_study_label WHERE run_id = :run_id)
    GROUP BY visit_occurrence_id, person_id
)
SELECT
    row_number() OVER (ORDER BY label.person_id, label.index_date, label.visit_occurrence_id) AS position,
    label.person_id,
    CASE WHEN visit.rows_with_id = 1 THEN visit.visit_occurrence_id END AS visit_occurrence_id,
    label.index_date AS start_date,
    greatest(label.index_date, coalesce(visit.end_date, label.index_date)) AS end_date,
    label.value_as_number,
    label.value_as_string
FROM results.all_study_label AS label
LEFT JOIN visit ON visit.visit_occurrence_id = label.visit_occurrence_id AND visit.person_id = label.person_id
WHERE label.run_id = :run_id AND label.output_name = :output_name AND label.index_date IS NOT NULL
