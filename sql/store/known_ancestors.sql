-- Those of the given concepts that are ancestors in the vocabulary.
SELECT DISTINCT ancestor_concept_id AS concept_id
FROM cdm.concept_ancestor
WHERE ancestor_concept_id IN :ancestors
