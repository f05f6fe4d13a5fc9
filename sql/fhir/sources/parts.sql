-- The parts, of any load, in the folders that this load read from.
SELECT *
FROM results.fhir_part
WHERE folder_id IN (SELECT folder_id FROM results.fhir_part WHERE load_id = :load_id)
ORDER BY part_id
