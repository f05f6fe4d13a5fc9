-- Each recorded ingredient with its ATC classes at one level.
SELECT DISTINCT r.domain, r.concept_id, c.concept_id AS group_id
FROM work.store_concept AS r
JOIN cdm.concept_ancestor AS a ON a.descendant_concept_id = r.concept_id
JOIN cdm.concept AS c ON c.concept_id = a.ancestor_concept_id
WHERE r.domain IN ('drug', 'drug_mention') AND c.vocabulary_id = 'ATC' AND c.concept_class_id = :atc_class
