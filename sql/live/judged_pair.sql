-- The published pair of a drug and a reaction.
SELECT reaction_concept_id, belief, probability, plausibility
FROM results.adr_signal
WHERE drug_concept_id = :drug AND reaction_concept_id = :reaction
