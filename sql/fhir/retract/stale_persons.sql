-- The persons in scope who have CDM rows from an earlier FHIR load.
SELECT person_id FROM results.fhir_person WHERE patient_key IN (SELECT patient_key FROM work.fhir_scope)
