-- Drugs whose records name a reaction as the reason for at least a :share of their courses that name any,
-- and the usual treatments of reactions.
WITH reasons AS (
    SELECT ingredient_id, indication_concept_id, COUNT(*) OVER (PARTITION BY ingredient_id) AS courses
    FROM work.treatment
    WHERE indication_concept_id IS NOT NULL
)
SELECT reasons.ingredient_id AS drug_concept_id, r.reaction_concept_id
FROM reasons
JOIN work.reaction AS r ON r.concept_id = reasons.indication_concept_id
GROUP BY reasons.ingredient_id, r.reaction_concept_id
HAVING COUNT(*) >= :share * MAX(reasons.courses)
UNION
SELECT drug_concept_id, reaction_concept_id FROM work.remedy
