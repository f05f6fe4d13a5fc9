-- The persons of any source who have one FHIR id.
SELECT person_id, source_name FROM results.fhir_person WHERE patient_id = :patient_id
