-- The keys of the patients whose CDM rows this load may change.
WITH mentioned AS (
    SELECT patient_key FROM work.fhir_touched
    UNION
    SELECT row_key FROM work.fhir_touched WHERE is_alias
    UNION
    SELECT patient_key FROM results.fhir_record WHERE medication_key IN (SELECT row_key FROM work.fhir_touched_key)
),
reached AS (
    SELECT patient_key FROM mentioned
    UNION
    SELECT resource_key
    FROM results.fhir_record
    WHERE kind = 'alias' AND row_key IN (SELECT patient_key FROM mentioned)
)
SELECT DISTINCT patient_key
FROM results.fhir_record
WHERE kind = 'person' AND patient_key IN (SELECT patient_key FROM reached)
