-- The concepts that a drug code stands for, with their names, and the ingredients that the vocabulary gives them.
WITH coded AS (
    SELECT concept_id FROM cdm.concept WHERE vocabulary_id = :vocabulary AND concept_code = :code
),
drug AS (
    SELECT concept_id FROM coded
    UNION
    SELECT concept_id_2
    FROM cdm.concept_relationship
    WHERE concept_id_1 IN (SELECT concept_id FROM coded) AND relationship_id = 'Maps to'
        AND coalesce(invalid_reason, '') = ''
    UNION
    SELECT target_concept_id
    FROM cdm.source_to_concept_map
    WHERE source_vocabulary_id = :vocabulary AND source_code = :code AND target_concept_id <> 0
        AND coalesce(invalid_reason, '') = ''
)
SELECT drug.concept_id, concept.concept_name AS name, TRUE AS is_in_vocabulary
FROM drug
LEFT JOIN cdm.concept AS concept ON concept.concept_id = drug.concept_id
UNION
SELECT concept_id, concept_name, FALSE
FROM results.local_concept
WHERE vocabulary_id = :vocabulary AND concept_code = :code
UNION
SELECT ancestor_concept_id, NULL, TRUE
FROM cdm.concept_ancestor
WHERE descendant_concept_id IN (SELECT concept_id FROM drug)
UNION
SELECT ingredient_concept_id, NULL, TRUE
FROM cdm.drug_strength
WHERE drug_concept_id IN (SELECT concept_id FROM drug)
