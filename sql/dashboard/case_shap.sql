-- One case's SHAP values, the largest first.
SELECT feature, feature_value, shap, base_value, forest_probability
FROM results.all_adr_case_shap
WHERE run_id = :run_id AND episode_id = :episode_id AND drug_concept_id = :drug
ORDER BY rounded(abs(shap), 9) DESC, stable_id(feature)
