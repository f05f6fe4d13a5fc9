-- The ingredients of the wanted drugs, from the hierarchy and from DRUG_STRENGTH.
SELECT a.descendant_concept_id AS drug_concept_id, a.ancestor_concept_id AS ingredient_id
FROM cdm.concept_ancestor AS a
JOIN work.asked_concept AS w ON w.concept_id = a.descendant_concept_id
JOIN work.term_id AS t ON t.concept_id = a.ancestor_concept_id
UNION
SELECT s.drug_concept_id, s.ingredient_concept_id
FROM cdm.drug_strength AS s
JOIN work.asked_concept AS w ON w.concept_id = s.drug_concept_id
WHERE s.ingredient_concept_id <> 0 AND COALESCE(s.invalid_reason, '') = ''
