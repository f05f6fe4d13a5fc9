-- The vocabulary's ingredients, of RxNorm, RxNorm Extension or a site's own: standard ones, or all if none is.
WITH ingredient AS (
    SELECT concept_id, concept_name, COALESCE(standard_concept, '') = 'S' AS standard
    FROM cdm.concept
    WHERE concept_class_id = 'Ingredient' AND concept_name IS NOT NULL
)
SELECT concept_id, concept_name AS name
FROM ingredient
WHERE standard OR NOT EXISTS (SELECT 1 FROM ingredient WHERE standard)
ORDER BY concept_id
