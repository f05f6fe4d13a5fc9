-- Further keys that those in work.fhir_drug_key lead to: a mix's ingredients, and the owner of an identifier.
SELECT row_key
FROM (
    SELECT DISTINCT CASE kind WHEN 'alias' THEN resource_key WHEN 'medication' THEN medication_key END AS row_key
    FROM results.fhir_record
    WHERE row_key IN (SELECT row_key FROM work.fhir_drug_key)
) AS part
WHERE row_key IS NOT NULL AND NOT EXISTS (SELECT 1 FROM work.fhir_drug_key AS known WHERE known.row_key = part.row_key)
