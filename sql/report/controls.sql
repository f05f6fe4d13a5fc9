-- The negative controls that have an estimate, the best measured first.
SELECT
    pair.drug_name, pair.reaction_name, pair.expected, pair.rate_ratio, pair.is_signal,
    1 BETWEEN pair.rate_ratio_lower AND pair.rate_ratio_upper AS holds_one
FROM results.all_adr_signal AS pair
JOIN results.all_adr_control AS control
    ON control.run_id = pair.run_id AND control.drug_concept_id = pair.drug_concept_id
    AND control.reaction_concept_id = pair.reaction_concept_id
WHERE pair.run_id = :run_id AND pair.status <> 'withheld' AND pair.rate_ratio IS NOT NULL AND pair.expected IS NOT NULL
ORDER BY rounded(pair.expected, 3) DESC, pair.drug_concept_id, pair.reaction_concept_id
LIMIT :most
