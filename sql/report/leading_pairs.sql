-- The signals, or the other pairs, with the most support, each beside the multi-drug SCCS estimate.
SELECT pair.*, sccs.estimate AS sccs_rate_ratio
FROM results.all_adr_signal AS pair
LEFT JOIN results.all_adr_baseline AS sccs
    ON sccs.run_id = pair.run_id AND sccs.method = 'sccs' AND sccs.drug_concept_id = pair.drug_concept_id
    AND sccs.reaction_concept_id = pair.reaction_concept_id
WHERE pair.run_id = :run_id AND pair.is_signal = :signals
ORDER BY
    rounded(pair.probability, 6) DESC, rounded(pair.log_bayes_factor, 6) DESC, pair.cases DESC,
    pair.drug_concept_id, pair.reaction_concept_id
LIMIT :most
