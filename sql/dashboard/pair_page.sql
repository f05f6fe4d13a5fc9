-- One page of the :matching pairs, signals first.
SELECT *
FROM :matching AS pair
ORDER BY
    is_signal DESC,
    CASE :ranking WHEN 'cases' THEN cases WHEN 'rate_ratio' THEN rounded(rate_ratio, 6) ELSE 0 END DESC NULLS LAST,
    rounded(probability, 6) DESC, rounded(log_bayes_factor, 6) DESC NULLS LAST, cases DESC,
    drug_concept_id, reaction_concept_id
LIMIT :most OFFSET :skipped
