-- The :count drugs in most cases, which the forest sees one by one. `slot` counts from 0.
SELECT
    ranked.drug_concept_id,
    concept.name AS drug_name,
    ranked.slot
FROM (
    SELECT drug_concept_id, ROW_NUMBER() OVER (ORDER BY COUNT(*) DESC, drug_concept_id) - 1 AS slot
    FROM work.candidate
    GROUP BY drug_concept_id
) AS ranked
LEFT JOIN work.concept AS concept ON concept.concept_id = ranked.drug_concept_id
WHERE ranked.slot < :count
