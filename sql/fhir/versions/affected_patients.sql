-- The keys of the patients whose CDM rows this load may change.
WITH RECURSIVE touched AS (
    SELECT kind, row_key, patient_key
    FROM results.fhir_record
    WHERE load_id = :load_id OR part_id IN :moved OR record_id IN (SELECT record_id FROM work.fhir_ranked)
),
-- A Medication changes the mixes that hold it, and whatever refers to it by an identifier.
drug_link AS (
    SELECT COALESCE(medication_key, resource_key) AS from_key, row_key AS to_key
    FROM results.fhir_record
    WHERE kind = 'alias' OR (kind = 'medication' AND medication_key IS NOT NULL)
),
touched_drug AS (
    SELECT row_key FROM touched WHERE kind IN ('medication', 'alias')
    UNION
    SELECT drug_link.to_key FROM touched_drug JOIN drug_link ON drug_link.from_key = touched_drug.row_key
),
mentioned AS (
    SELECT patient_key FROM touched
    UNION
    SELECT row_key FROM touched WHERE kind = 'alias'
    UNION
    SELECT patient_key FROM results.fhir_record WHERE medication_key IN (SELECT row_key FROM touched_drug)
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
