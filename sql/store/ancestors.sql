-- Each recorded concept with those of its ancestors that are listed, or at most so many levels up.
SELECT r.domain, r.concept_id, a.ancestor_concept_id AS group_id
FROM work.store_concept AS r
JOIN cdm.concept_ancestor AS a ON a.descendant_concept_id = r.concept_id
WHERE a.ancestor_concept_id IN :ancestors OR a.min_levels_of_separation BETWEEN 1 AND :levels
UNION
SELECT domain, concept_id, concept_id FROM work.store_concept WHERE :levels > 0
