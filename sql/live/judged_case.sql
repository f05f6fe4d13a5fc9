-- The published case of an episode with the drug that has this id or name.
SELECT drug_concept_id, reaction_concept_id, belief, probability, plausibility
FROM results.adr_case
WHERE episode_id = :episode_id AND LOWER(:drug) IN (CAST(drug_concept_id AS TEXT), LOWER(drug_name))
