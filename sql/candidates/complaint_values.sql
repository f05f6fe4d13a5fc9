-- The findings that observations give as their value.
SELECT DISTINCT e.value_as_concept_id AS concept_id
FROM work.event AS e
JOIN work.complaint_concept AS c ON c.concept_id = e.concept_id
WHERE e.domain = 'observation' AND e.value_as_concept_id IS NOT NULL
