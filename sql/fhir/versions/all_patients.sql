-- The key of every staged patient.
SELECT DISTINCT patient_key FROM results.fhir_record WHERE kind = 'person'
