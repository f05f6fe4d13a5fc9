-- The rival versions of each resource, with the one that stands as number 1.
WITH part AS (
    SELECT
        part_id,
        variant,
        folder_id,
        stable_id(source || place) AS place_key,
        -- Until a folder's patients arrive, its records may yet prove to be another source's.
        folder_id IN (SELECT folder_id FROM results.fhir_part WHERE has_patients) AS is_settled
    FROM results.fhir_part
    WHERE part_id IN (SELECT part_id FROM work.fhir_rival)
),
placed AS (
    SELECT
        rival.*,
        part.variant,
        part.folder_id,
        part.place_key,
        part.is_settled,
        -- A deletion that says nothing of its time deletes the versions that had arrived.
        rival.kind = 'deleted' AND rival.load_id = :load_id
            AND rival.version_number IS NULL AND rival.updated_at IS NULL AS inherits
    FROM work.fhir_rival AS rival
    JOIN part ON part.part_id = rival.part_id
),
dated AS (
    SELECT
        record_id, load_id, part_id, resource_key, variant, folder_id, is_settled, kind, digest, superseded,
        place_key, place_number, inherits,
        CASE WHEN inherits THEN MAX(version_number) OVER resource ELSE version_number END AS version_number,
        CASE WHEN inherits THEN MAX(updated_at) OVER resource ELSE updated_at END AS updated_at
    FROM placed
    WINDOW resource AS (PARTITION BY resource_key, variant)
),
comparable AS (
    SELECT
        *,
        CASE WHEN COUNT(updated_at) OVER resource = COUNT(*) OVER resource THEN updated_at END AS by_time,
        CASE WHEN COUNT(version_number) OVER resource = COUNT(*) OVER resource THEN version_number END AS by_number
    FROM dated
    WINDOW resource AS (PARTITION BY resource_key, variant)
)
SELECT
    record_id, part_id, inherits, version_number, updated_at, superseded AS was_superseded,
    ROW_NUMBER() OVER newest_first AS standing,
    digest = FIRST_VALUE(digest) OVER newest_first AS is_repeat,
    FIRST_VALUE(kind) OVER newest_first = 'deleted' AS is_deleted,
    folder_id = FIRST_VALUE(folder_id) OVER newest_first
        OR (is_settled AND FIRST_VALUE(is_settled) OVER newest_first) AS is_final
FROM comparable
WINDOW newest_first AS (
    PARTITION BY resource_key, variant
    ORDER BY
        by_time DESC, by_number DESC, kind = 'deleted' DESC,
        version_number DESC NULLS LAST, updated_at DESC NULLS LAST,
        load_id DESC, kind = 'excluded' DESC, digest DESC, place_key, place_number
)
