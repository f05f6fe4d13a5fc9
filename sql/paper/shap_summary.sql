-- The rows of adr_shap: each feature's mean effect for each reaction, and over all of them.
WITH summary AS (
    SELECT
        reaction_concept_id,
        feature,
        COUNT(*) AS cases,
        rounded(AVG(ABS(shap)), 9) AS mean_absolute_shap,
        rounded(AVG(shap), 9) AS mean_shap
    FROM work.shap
    WHERE at_random
    GROUP BY GROUPING SETS ((reaction_concept_id, feature), (feature))
)

SELECT
    :run_id AS run_id, reaction_concept_id, reaction.name AS reaction_name,
    feature, cases, mean_absolute_shap, mean_shap
FROM summary
LEFT JOIN work.concept AS reaction ON reaction.concept_id = summary.reaction_concept_id
