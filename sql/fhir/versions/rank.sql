-- The rival versions of each resource, with the one that stands as number 1.
WITH part AS (
    SELECT
        part_id,
        variant,
        folder_id,
        stable_id(source || place) AS place_key,
        -- Until a folder's patients arrive, its records may yet prove to be another source's.
        :is_stream OR folder_id IN (SELECT folder_id FROM results.fhir_part WHERE has_patients) AS is_settled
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
        rival.kind = 'deleted' AND rival.load_id = :load_id AND rival.version_number IS NULL AS is_unnumbered_delete
    FROM work.fhir_rival AS rival
    JOIN part ON part.part_id = rival.part_id
),
dated AS (
    SELECT
        record_id, load_id, part_id, resource_key, variant, folder_id, is_settled, kind, digest, superseded,
        place_key, place_number, is_ongoing,
        -- Files may be loaded in any order, but nothing is struck out and put back, and no finished visit resumes.
        CASE
            WHEN :is_stream THEN 1
            WHEN is_struck_out THEN 2
            WHEN is_ongoing AND BOOL_OR(is_finished_visit) OVER resource THEN 0
            ELSE 1
        END AS progress,
        is_unnumbered_delete AND (updated_at IS NULL OR :is_stream) AS inherits,
        -- A deletion that says nothing of its time deletes the versions that had arrived.
        CASE WHEN is_unnumbered_delete AND updated_at IS NULL THEN MAX(version_number) OVER resource
            ELSE version_number
        END AS version_number,
        CASE
            WHEN is_unnumbered_delete AND updated_at IS NULL THEN MAX(updated_at) OVER resource
            -- So does one that is dated by its arrival, even if the sender's clock is ahead.
            WHEN is_unnumbered_delete AND :is_stream THEN MAX(updated_at) OVER (resource ORDER BY record_id)
            ELSE updated_at
        END AS updated_at
    FROM placed
    WINDOW resource AS (PARTITION BY resource_key, variant)
),
comparable AS (
    SELECT
        *,
        CASE WHEN COUNT(updated_at) OVER resource = COUNT(*) OVER resource THEN updated_at END AS by_time,
        CASE WHEN COUNT(version_number) OVER resource = COUNT(*) OVER resource THEN version_number END AS by_number,
        kind = 'medication' AND MIN(load_id) OVER resource < :load_id AND NOT :has_moved
            AND MIN(digest) OVER resource = MAX(digest) OVER resource AS is_same_drug
    FROM dated
    WINDOW resource AS (PARTITION BY resource_key, variant)
)
SELECT
    record_id, part_id, inherits, version_number, updated_at, superseded AS was_superseded, is_same_drug,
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
        progress DESC, load_id DESC, CASE WHEN :is_stream THEN record_id END DESC,
        -- Within one load, a drug that is still taken or a living patient is most likely the earlier version.
        kind = 'excluded' DESC, is_ongoing, digest DESC, place_key, place_number
)
