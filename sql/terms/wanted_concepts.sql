-- The wanted concepts, with a name only where the data give a real one.
SELECT c.concept_id, CASE WHEN c.named THEN c.name END AS name, c.vocabulary_id, c.concept_code
FROM work.concept AS c
JOIN work.asked_concept AS w ON w.concept_id = c.concept_id
ORDER BY c.concept_id
