-- Keeps this run's drug and condition eras, with names.
INSERT INTO results.all_drug_era (
    run_id, person_id, drug_concept_id, drug_name, drug_era_start_date, drug_era_end_date,
    drug_exposure_count, gap_days, end_inferred
)
SELECT
    :run_id, era.person_id, era.ingredient_id, concept.name, era.start_date, era.end_date,
    era.spans, era.gap_days, recorded_end.person_id IS NULL
FROM :drug_eras AS era
JOIN work.concept AS concept ON concept.concept_id = era.ingredient_id
LEFT JOIN (SELECT DISTINCT person_id, ingredient_id, end_date FROM work.exposure WHERE NOT end_inferred) AS recorded_end
    ON recorded_end.person_id = era.person_id AND recorded_end.ingredient_id = era.ingredient_id
    AND recorded_end.end_date = era.end_date;

INSERT INTO results.all_condition_era (
    run_id, person_id, condition_concept_id, condition_name, condition_era_start_date, condition_era_end_date,
    condition_occurrence_count
)
SELECT :run_id, era.person_id, era.concept_id, concept.name, era.start_date, era.end_date, era.spans
FROM :condition_eras AS era
JOIN work.concept AS concept ON concept.concept_id = era.concept_id
