-- The published pair that a drug and a reaction name, each by its id or its name.
SELECT drug_concept_id, reaction_concept_id, belief, probability, plausibility
FROM results.adr_signal
WHERE LOWER(:drug) IN (CAST(drug_concept_id AS TEXT), LOWER(drug_name))
    AND LOWER(:reaction) IN (CAST(reaction_concept_id AS TEXT), LOWER(reaction_name))
