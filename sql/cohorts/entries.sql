-- The entries of one cohort in a COHORT table.
SELECT DISTINCT
    CAST(subject_id AS BIGINT) AS person_id,
    CAST(cohort_start_date AS DATE) AS start_date,
    CAST(cohort_end_date AS DATE) AS end_date
FROM :cohort_table AS cohort
WHERE cohort_definition_id = :cohort_id AND cohort_start_date IS NOT NULL
