-- For each of :cases whose reaction is linked to a lab test, the part of its exposure that ends
-- :lag_days before the event.
SELECT
    episode_id, drug_concept_id, reaction_concept_id, person_id,
    exposure_start_date AS start_date,
    LEAST(exposure_end_date, event_date - :lag_days) AS end_date
FROM :cases
WHERE reaction_concept_id IN (SELECT reaction_concept_id FROM work.lab_link)
