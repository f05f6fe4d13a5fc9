-- The source codes that were recorded with the wanted concepts.
SELECT s.concept_id, s.vocabulary_id, s.code
FROM work.concept_source AS s
JOIN work.asked_concept AS w ON w.concept_id = s.concept_id
WHERE s.code IS NOT NULL
