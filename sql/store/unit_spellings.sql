-- Each way that numeric events write their unit, with the unit concept's UCUM code where the vocabulary has it.
WITH spelling AS (
    SELECT DISTINCT
        COALESCE(unit_concept_id, 0) AS unit_concept_id,
        COALESCE(unit_source_value, '') AS unit_source_value
    FROM work.event
    WHERE value_as_number IS NOT NULL
)
SELECT s.unit_concept_id, s.unit_source_value, min(c.concept_code) AS ucum_code
FROM spelling AS s
LEFT JOIN cdm.concept AS c ON c.concept_id = s.unit_concept_id AND c.vocabulary_id = 'UCUM'
GROUP BY s.unit_concept_id, s.unit_source_value
