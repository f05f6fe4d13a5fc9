-- The codings of the concepts that no earlier load brought.
SELECT DISTINCT *
FROM work.fhir_coding AS incoming
WHERE NOT EXISTS (SELECT 1 FROM results.fhir_coding AS known WHERE known.code_id = incoming.code_id)
