-- Every staged version of the resources that this load, or a part that it moved, holds one of several of.
WITH contested AS (
    SELECT resource_key
    FROM results.fhir_record
    WHERE item = 0 AND piece = 0
        AND resource_key IN (
            SELECT resource_key FROM results.fhir_record WHERE load_id = :load_id OR part_id IN :moved
        )
    GROUP BY resource_key
    HAVING COUNT(*) > 1
)
SELECT
    record_id, load_id, part_id, place_number, resource_key, kind, version_number, updated_at, digest, superseded,
    CASE WHEN kind = 'person' THEN detail END AS traits,
    CASE WHEN kind = 'medication' THEN COALESCE(code_id, medication_key) ELSE patient_key END AS owner
FROM results.fhir_record
WHERE item = 0 AND piece = 0 AND resource_key IN (SELECT resource_key FROM contested)
