-- The published signals of some ingredients.
SELECT *
FROM results.adr_signal
WHERE is_signal AND drug_concept_id IN :drugs
ORDER BY rounded(probability, 6) DESC, cases DESC, drug_concept_id, reaction_concept_id
