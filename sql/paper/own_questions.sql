-- The cases of one fold, each asked about its own reaction.
SELECT
    episode_id, person_id, event_date, drug_concept_id, reaction_concept_id, exposure_start_date, exposure_end_date
FROM work.paper_case
WHERE fold = :fold
