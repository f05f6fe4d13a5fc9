-- Of a table's first rows: how many have a concept, how many one that CONCEPT names, and one with an ingredient.
WITH sample AS (
    SELECT concept_id, count(*) AS records
    FROM (SELECT :concept AS concept_id FROM :facts AS facts LIMIT :most) AS first_rows
    GROUP BY concept_id
),
with_ingredient AS (
    SELECT descendant_concept_id AS concept_id
    FROM cdm.concept_ancestor
    JOIN cdm.concept ON concept.concept_id = ancestor_concept_id
    WHERE :of_drugs AND concept_class_id = 'Ingredient' AND descendant_concept_id IN (SELECT concept_id FROM sample)
    UNION
    SELECT concept_id FROM cdm.concept WHERE :of_drugs AND concept_class_id = 'Ingredient'
)
SELECT
    sum(records) AS records,
    coalesce(sum(records) FILTER (WHERE sample.concept_id <> 0), 0) AS mapped,
    coalesce(sum(records) FILTER (WHERE sample.concept_id <> 0 AND named.concept_id IS NOT NULL), 0) AS named,
    coalesce(sum(records) FILTER (WHERE with_ingredient.concept_id IS NOT NULL), 0) AS with_ingredient
FROM sample
LEFT JOIN (
    SELECT DISTINCT concept_id FROM cdm.concept WHERE concept_id IN (SELECT concept_id FROM sample)
) AS named ON named.concept_id = sample.concept_id
LEFT JOIN with_ingredient ON with_ingredient.concept_id = sample.concept_id
