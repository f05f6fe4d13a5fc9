-- The patients, and the keys of Medications and identifiers, in the records that this load brought, moved or replaced.
WITH record AS (
    SELECT record_id, kind, row_key, patient_key FROM results.fhir_record WHERE load_id = :load_id OR part_id IN :moved
    UNION ALL
    SELECT record_id, kind, row_key, patient_key
    FROM results.fhir_record
    WHERE record_id IN (SELECT record_id FROM work.fhir_ranked)
)
SELECT DISTINCT
    patient_key,
    CASE WHEN kind IN ('medication', 'alias') THEN row_key END AS row_key,
    kind = 'alias' AS is_alias
FROM record
-- Servers send a Medication again with each prescription, which is no reason to rebuild all who take it.
WHERE NOT EXISTS (
    SELECT 1 FROM work.fhir_ranked AS ranked WHERE ranked.record_id = record.record_id AND ranked.is_same_drug
)
