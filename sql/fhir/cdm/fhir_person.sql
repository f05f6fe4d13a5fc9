-- The persons in scope, as results.fhir_person lists them.
SELECT person_id, patient_key, variant, origin AS source_name, resource_id AS patient_id FROM work.fhir_person
