-- Each way that a drug is coded, whoever is in scope, and the ingredients to which drugs roll up.
SELECT
    'drug' AS domain, drug_concept_id AS standard_id, drug_source_concept_id AS source_concept_id,
    CASE WHEN COALESCE(drug_concept_id, 0) = 0 THEN drug_source_value END AS source_value
FROM cdm.drug_exposure
UNION
SELECT 'drug', drug_concept_id, NULL, NULL FROM cdm.drug_era
UNION
SELECT 'drug', concept_id, NULL, NULL FROM cdm.concept WHERE concept_class_id = 'Ingredient' AND standard_concept = 'S'
