-- The drugs that were found to cause a reaction together with this one.
SELECT *
FROM results.adr_interaction
WHERE is_signal AND reaction_concept_id = :reaction AND :drug IN (drug_concept_id, other_drug_concept_id)
ORDER BY rounded(probability, 6) DESC, cases DESC, drug_concept_id, other_drug_concept_id
