-- The highest load id in staging, and the highest id of a part or record. They share one series.
SELECT
    (SELECT COALESCE(MAX(load_id), 0) FROM results.fhir_part) AS load_id,
    GREATEST(
        (SELECT COALESCE(MAX(part_id), 0) FROM results.fhir_part),
        (SELECT COALESCE(MAX(record_id), 0) FROM results.fhir_record)
    ) AS id
