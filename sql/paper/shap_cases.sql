-- The rows of adr_case_shap: each explained case's strongest :features, and the rest summed into one.
WITH kept AS (
    SELECT
        episode_id, person_id, drug_concept_id, reaction_concept_id, base_value, forest_probability, shap,
        CASE WHEN place <= :features THEN feature ELSE :remainder END AS feature,
        CASE WHEN place <= :features THEN feature_value END AS feature_value
    FROM work.shap
)

SELECT
    :run_id AS run_id,
    episode_id, person_id,
    drug_concept_id, drug.name AS drug_name,
    reaction_concept_id, reaction.name AS reaction_name,
    feature, feature_value, rounded(SUM(shap), 9) AS shap, base_value, forest_probability
FROM kept
LEFT JOIN work.concept AS drug ON drug.concept_id = kept.drug_concept_id
LEFT JOIN work.concept AS reaction ON reaction.concept_id = kept.reaction_concept_id
GROUP BY
    episode_id, person_id, drug_concept_id, drug.name, reaction_concept_id, reaction.name,
    feature, feature_value, base_value, forest_probability
