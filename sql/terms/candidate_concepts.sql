-- Concepts that could stand for a lexicon entry. Standing: 1 recorded, 2 recorded but unmapped, 3 only in the vocabulary.
SELECT r.concept_id, c.concept_name AS name, c.vocabulary_id, c.concept_code, 1 AS standing, TRUE AS mapped
FROM work.recorded_concept AS r
LEFT JOIN cdm.concept AS c ON c.concept_id = r.concept_id
UNION ALL
SELECT concept_id, COALESCE(concept_name, concept_code), vocabulary_id, concept_code, 2, FALSE
FROM results.local_concept
WHERE domain_id IN :domains AND vocabulary_id <> :own
UNION ALL
SELECT c.concept_id, c.concept_name, c.vocabulary_id, c.concept_code, 3, TRUE
FROM cdm.concept AS c
LEFT JOIN work.recorded_concept AS r ON r.concept_id = c.concept_id
LEFT JOIN work.term_id AS i ON i.concept_id = c.concept_id
LEFT JOIN work.term_code AS k ON k.vocabulary_id = c.vocabulary_id AND k.concept_code = c.concept_code
LEFT JOIN work.term_name AS n ON n.name = lower(c.concept_name)
WHERE r.concept_id IS NULL AND (
    i.concept_id IS NOT NULL
    OR (c.domain_id IN :domains AND c.standard_concept = 'S' AND COALESCE(k.concept_code, n.name) IS NOT NULL)
)
