-- The vocabulary's findings and ingredients, and the records' unmapped conditions.
SELECT
    c.concept_id,
    c.concept_name,
    CASE WHEN c.domain_id = 'Drug' THEN 'Drug' ELSE 'Condition' END AS domain,
    r.concept_id IS NOT NULL AS is_recorded
FROM cdm.concept AS c
LEFT JOIN work.coded_finding AS r ON r.concept_id = c.concept_id
WHERE c.concept_name IS NOT NULL AND c.concept_id <> 0 AND (
    (c.domain_id = 'Condition' AND (c.standard_concept = 'S' OR r.concept_id IS NOT NULL))
    OR (c.domain_id = 'Drug' AND c.standard_concept = 'S' AND c.concept_class_id = 'Ingredient')
    -- Most findings among observations, such as "Lives alone", are of interest only where they are coded.
    OR (c.domain_id = 'Observation' AND c.concept_class_id = 'Clinical Finding' AND r.concept_id IS NOT NULL)
)
UNION ALL
SELECT l.concept_id, l.concept_name, 'Condition', TRUE
FROM results.local_concept AS l
JOIN work.coded_finding AS r ON r.concept_id = l.concept_id
WHERE l.domain_id = 'Condition' AND l.concept_name IS NOT NULL
