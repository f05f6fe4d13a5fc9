-- The vocabulary's concepts that have an entry's id, code or name. Their standing, 3, is below any recorded one.
SELECT c.concept_id, c.concept_name AS name, c.vocabulary_id, c.concept_code, TRUE AS named, 3 AS standing
FROM cdm.concept AS c
LEFT JOIN work.term_id AS i ON i.concept_id = c.concept_id
LEFT JOIN work.term_code AS k ON k.vocabulary_id = c.vocabulary_id AND k.concept_code = c.concept_code
LEFT JOIN work.term_name AS n ON n.name = lower(c.concept_name)
WHERE i.concept_id IS NOT NULL
    OR (c.domain_id IN :domains AND c.standard_concept = 'S' AND COALESCE(k.concept_code, n.name) IS NOT NULL)
