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
    COALESCE(exclusion LIKE '%status entered-in-error', FALSE) AS is_struck_out,
    kind = 'visit' AND end_at IS NOT NULL AS is_finished_visit,
    COALESCE(type_concept_id = 32220 OR end_rule = 'active', FALSE) OR (kind = 'person' AND end_at IS NULL) AS is_ongoing,
    CASE WHEN kind = 'person' THEN detail END AS traits,
    CASE WHEN kind = 'medication' THEN COALESCE(code_id, medication_key) ELSE patient_key END AS owner
FROM results.fhir_record
WHERE item = 0 AND piece = 0 AND resource_key IN (SELECT resource_key FROM contested)
