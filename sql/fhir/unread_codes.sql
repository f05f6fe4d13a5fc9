-- One row: how many of this load's patients state a gender, and encounters a class, that could not be read.
SELECT
    COUNT(*) FILTER (WHERE kind = 'person' AND LOWER(label) NOT IN ('other', 'unknown')) AS genders,
    COUNT(*) FILTER (WHERE kind = 'visit') AS classes
FROM results.fhir_record
WHERE load_id = :load_id AND concept_id = 0 AND label <> '' AND NOT superseded
