-- Marks the versions that no longer stand, and gives undated deletions the version that they deleted.
UPDATE results.fhir_record AS record
SET superseded = ranked.standing > 1
FROM work.fhir_ranked AS ranked
WHERE ranked.record_id = record.record_id AND ranked.was_superseded <> (ranked.standing > 1);

UPDATE results.fhir_record AS record
SET version_number = ranked.version_number, updated_at = ranked.updated_at
FROM work.fhir_ranked AS ranked
WHERE ranked.record_id = record.record_id AND ranked.inherits;
