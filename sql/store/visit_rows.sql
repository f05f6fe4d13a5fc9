-- One store row per visit, indexed at its start. With a cohort, only visits that start during an entry.
SELECT
    row_number() OVER (ORDER BY v.person_id, v.start_date, v.visit_occurrence_id) - 1 AS row_id,
    v.person_id,
    v.visit_occurrence_id,
    v.start_date AS index_date,
    v.end_date,
    v.end_inferred,
    v.visit_concept_id,
    v.inpatient
FROM work.visit AS v
WHERE NOT :in_cohort OR EXISTS (
    SELECT 1
    FROM work.store_entry AS e
    WHERE e.person_id = v.person_id
        AND v.start_date BETWEEN COALESCE(e.start_date, v.start_date) AND COALESCE(e.end_date, v.start_date)
)
