-- The entries of our cohorts whose subject is no longer in the CDM.
SELECT cohort.* FROM :cohort AS cohort
WHERE cohort_definition_id < 0 AND NOT EXISTS (SELECT 1 FROM cdm.person WHERE person_id = cohort.subject_id)
