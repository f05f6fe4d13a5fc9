-- The highest load id in staging, and the highest id of a part or record. They share one series.
SELECT
    COALESCE(MAX(load_id), 0) AS load_id,
    GREATEST(COALESCE(MAX(part_id), 0), (SELECT COALESCE(MAX(record_id), 0) FROM results.fhir_record)) AS id
FROM results.fhir_part
