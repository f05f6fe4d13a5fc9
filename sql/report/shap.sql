-- The size of each feature's SHAP values for one reaction or, with none given, over all.
SELECT feature, mean_absolute_shap
FROM results.all_adr_shap
WHERE run_id = :run_id AND reaction_concept_id IS NOT DISTINCT FROM :reaction AND mean_absolute_shap > 0
