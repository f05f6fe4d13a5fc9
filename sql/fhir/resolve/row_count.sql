-- How many staged rows the persons in scope have.
SELECT COUNT(*) FROM results.fhir_record WHERE patient_key IN (SELECT patient_key FROM work.fhir_subject)
