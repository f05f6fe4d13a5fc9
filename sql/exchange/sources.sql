-- The sources of FHIR patients, the first to have been loaded first.
SELECT nullif(patient.source_name, '') AS source_name, patient.variant
FROM results.fhir_person AS patient
JOIN results.fhir_record AS record
    ON record.kind = 'person' AND record.patient_key = patient.patient_key AND record.variant = patient.variant
GROUP BY 1, 2
ORDER BY min(record.load_id), min(patient.person_id)
