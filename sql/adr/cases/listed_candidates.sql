-- The candidates that are kept as cases.
SELECT
    episode_id, person_id, reaction_concept_id, event_date, drug_concept_id, drug_exposure_id,
    exposure_start_date, exposure_end_date
FROM work.case_share
