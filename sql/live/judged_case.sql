-- The published case of an episode and a drug.
SELECT reaction_concept_id, belief, probability, plausibility
FROM results.adr_case
WHERE episode_id = :episode_id AND drug_concept_id = :drug
