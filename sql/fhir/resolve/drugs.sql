-- The drugs that each key of a Medication stands for: its own code, or those of its ingredients.
WITH RECURSIVE medication AS (
    SELECT record_id, item, row_key, variant, medication_key, code_id
    FROM results.fhir_record
    WHERE kind = 'medication' AND NOT superseded AND row_key IN (SELECT row_key FROM work.fhir_drug_key)
),
unique_alias AS (
    SELECT row_key, variant, MIN(resource_key) AS medication_key
    FROM results.fhir_record
    WHERE kind = 'alias' AND NOT superseded AND row_key IN (SELECT row_key FROM work.fhir_drug_key)
        AND record_id IN (SELECT record_id FROM medication WHERE item = 0)
    GROUP BY row_key, variant
    HAVING MIN(resource_key) = MAX(resource_key)
),
link AS (
    SELECT row_key, variant, medication_key, code_id FROM medication
    UNION ALL
    SELECT row_key, variant, medication_key, NULL FROM unique_alias
),
reached AS (
    SELECT DISTINCT row_key AS asked_key, variant, row_key FROM link
    UNION
    SELECT reached.asked_key, reached.variant, link.medication_key
    FROM reached
    JOIN link ON link.row_key = reached.row_key AND link.variant = reached.variant
    WHERE link.medication_key IS NOT NULL
),
drug AS (
    SELECT DISTINCT reached.asked_key AS medication_key, reached.variant, link.code_id
    FROM reached
    JOIN link ON link.row_key = reached.row_key AND link.variant = reached.variant
    -- An ingredient's display stands in only while its own Medication is missing.
    LEFT JOIN link AS loaded ON loaded.row_key = link.medication_key AND loaded.variant = link.variant
    WHERE link.code_id IS NOT NULL AND loaded.row_key IS NULL
)
SELECT *, ROW_NUMBER() OVER (PARTITION BY medication_key, variant ORDER BY code_id) - 1 AS ingredient
FROM drug
