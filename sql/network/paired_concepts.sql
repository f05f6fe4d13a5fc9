-- The drugs and reactions of the staged pairs. A name that was made up from a code is NULL.
WITH paired AS (
    SELECT DISTINCT 'drug' AS kind, drug_concept_id AS concept_id FROM work.pair
    UNION ALL
    SELECT DISTINCT 'reaction', reaction_concept_id FROM work.pair
)
SELECT p.kind, p.concept_id, CASE WHEN c.named THEN c.name END AS name, c.vocabulary_id, c.concept_code
FROM paired AS p
JOIN work.concept AS c ON c.concept_id = p.concept_id
ORDER BY p.concept_id
