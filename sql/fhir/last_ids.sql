-- The highest load, part and record numbers in staging.
SELECT
    COALESCE(MAX(load_id), 0) AS load_id,
    COALESCE(MAX(part_id), 0) AS part_id,
    (SELECT COALESCE(MAX(record_id), 0) FROM results.fhir_record) AS record_id
FROM results.fhir_part
