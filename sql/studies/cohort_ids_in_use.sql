-- The negative ids in a COHORT table.
SELECT DISTINCT cohort_definition_id FROM :cohorts AS cohort WHERE cohort_definition_id < 0
