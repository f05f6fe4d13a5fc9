-- The recorded conditions and findings in notes, with their codes and names.
SELECT r.domain, r.concept_id, c.name, c.vocabulary_id, c.concept_code
FROM work.store_concept AS r
JOIN work.concept AS c ON c.concept_id = r.concept_id
WHERE r.domain IN ('condition', 'mention')
