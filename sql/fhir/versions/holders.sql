-- Further keys that a touched Medication changes: its identifiers, and the mixes that hold it.
SELECT row_key
FROM (
    SELECT row_key
    FROM results.fhir_record
    WHERE kind = 'alias' AND resource_key IN (SELECT row_key FROM work.fhir_touched_key)
    UNION
    SELECT row_key
    FROM results.fhir_record
    WHERE kind = 'medication' AND medication_key IN (SELECT row_key FROM work.fhir_touched_key)
) AS holder
WHERE NOT EXISTS (SELECT 1 FROM work.fhir_touched_key AS known WHERE known.row_key = holder.row_key)
