-- Puts parts, and their records, in the variants of work.fhir_move.
UPDATE results.fhir_part AS part
SET variant = moved.variant
FROM work.fhir_move AS moved
WHERE moved.part_id = part.part_id AND moved.variant <> part.variant;

UPDATE results.fhir_record AS record
SET variant = moved.variant
FROM work.fhir_move AS moved
WHERE moved.part_id = record.part_id AND moved.variant <> record.variant;
