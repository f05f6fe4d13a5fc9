-- The patient of each numeric result.
SELECT person_id FROM cdm.measurement WHERE value_as_number IS NOT NULL
