-- The rows of adr_baseline.
SELECT
    :run_id AS run_id,
    b.method,
    b.drug_concept_id,
    drug.name AS drug_name,
    b.reaction_concept_id,
    reaction.name AS reaction_name,
    b.cases,
    rounded(b.estimate, 6) AS estimate,
    rounded(b.estimate_lower, 6) AS estimate_lower,
    rounded(b.estimate_upper, 6) AS estimate_upper,
    rounded(b.z_score, 6) AS z_score
FROM work.baseline_estimate AS b
LEFT JOIN work.concept AS drug ON drug.concept_id = b.drug_concept_id
LEFT JOIN work.concept AS reaction ON reaction.concept_id = b.reaction_concept_id
