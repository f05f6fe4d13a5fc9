-- Drops the versions that can never stand again, and the parts that this empties.
DELETE FROM results.fhir_record
WHERE record_id IN (SELECT record_id FROM work.fhir_ranked WHERE standing > 1 AND (is_final OR is_deleted));

DELETE FROM results.fhir_part AS part
WHERE part.part_id IN (SELECT part_id FROM work.fhir_ranked WHERE standing > 1)
    AND (NOT part.has_patients OR part.source = :stream)
    AND NOT EXISTS (SELECT 1 FROM results.fhir_record AS record WHERE record.part_id = part.part_id);
