-- The pairs of drugs that are signals together, the most probable first.
SELECT *
FROM results.all_adr_interaction
WHERE run_id = :run_id AND is_signal
ORDER BY rounded(probability, 6) DESC, cases DESC, drug_concept_id, other_drug_concept_id, reaction_concept_id
LIMIT :most
