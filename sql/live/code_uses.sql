-- Each way in which the events use a code or a unit.
SELECT DISTINCT
    domain,
    concept_id,
    CASE WHEN domain = 'observation' THEN COALESCE(value_as_concept_id, 0) ELSE 0 END AS value_as_concept_id,
    COALESCE(unit_concept_id, 0) AS unit_concept_id,
    COALESCE(unit_source_value, '') AS unit_source_value
FROM work.event
UNION
SELECT 'indication', indication_concept_id, 0, 0, '' FROM work.event WHERE indication_concept_id IS NOT NULL
