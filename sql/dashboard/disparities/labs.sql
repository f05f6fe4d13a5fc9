-- The patients with a numeric result.
SELECT DISTINCT person_id FROM cdm.measurement WHERE value_as_number IS NOT NULL
