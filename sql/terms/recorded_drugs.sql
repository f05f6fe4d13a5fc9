-- The mapped concepts of all exposures and eras, and the vocabulary's ingredients, to which exposures roll up.
SELECT drug_concept_id AS concept_id FROM cdm.drug_exposure WHERE drug_concept_id <> 0
UNION
SELECT drug_concept_id FROM cdm.drug_era WHERE drug_concept_id <> 0
UNION
SELECT concept_id FROM cdm.concept WHERE concept_class_id = 'Ingredient' AND standard_concept = 'S'
