-- The joined spans as COHORT rows.
SELECT cohort_definition_id, person_id AS subject_id, start_date AS cohort_start_date, end_date AS cohort_end_date
FROM work.cohort_entry
