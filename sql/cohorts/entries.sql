-- The entries of one cohort in a COHORT table.
SELECT DISTINCT subject_id AS person_id, cohort_start_date AS start_date, cohort_end_date AS end_date
FROM :cohort_table AS cohort
WHERE cohort_definition_id = :cohort_id AND cohort_start_date IS NOT NULL
