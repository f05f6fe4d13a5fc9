-- One page of the :matching pairs, signals first.
SELECT *
FROM :matching AS pair
ORDER BY
    is_signal DESC,
    CASE
        WHEN :ranking = 'cases' THEN cases
        WHEN :ranking = 'rate_ratio' AND inseparable_from IS NULL THEN rounded(rate_ratio, 6)
    END DESC NULLS LAST,
    rounded(probability, 6) DESC, rounded(log_bayes_factor, 6) DESC NULLS LAST, cases DESC,
    drug_concept_id, reaction_concept_id
LIMIT :most OFFSET :skipped
