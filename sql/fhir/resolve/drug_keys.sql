-- The keys by which the records of the persons in scope name a Medication.
SELECT DISTINCT medication_key AS row_key
FROM results.fhir_record
WHERE medication_key IS NOT NULL AND patient_key IN (SELECT patient_key FROM work.fhir_subject)
