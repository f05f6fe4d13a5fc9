-- The cases sure enough to be written as facts, numbered in a stable order.
SELECT
    row_number() OVER (ORDER BY scored.episode_id, scored.drug_concept_id) AS position,
    scored.person_id,
    -- An episode that is not dated to the day bears its earliest date, which may precede its cause.
    greatest(scored.event_date, scored.exposure_start_date) AS event_date,
    -- An id that Sequela made up is in no CONCEPT table, so it may not appear in the CDM.
    CASE WHEN scored.reaction_concept_id IN (SELECT concept_id FROM results.local_concept) THEN 0
        ELSE scored.reaction_concept_id END AS reaction_concept_id,
    scored.reaction_name,
    scored.drug_name,
    rounded(scored.probability, 4) AS probability,
    scored.drug_exposure_id,
    episode.source_table,
    episode.source_id,
    visit.visit_occurrence_id,
    worded.explanation
FROM results.all_adr_case AS scored
JOIN results.all_adr_signal AS signal
    ON signal.run_id = scored.run_id AND signal.drug_concept_id = scored.drug_concept_id
    AND signal.reaction_concept_id = scored.reaction_concept_id
JOIN results.all_adr_episode AS episode ON episode.run_id = scored.run_id AND episode.episode_id = scored.episode_id
JOIN :explanations AS worded ON worded.episode_id = scored.episode_id AND worded.drug_concept_id = scored.drug_concept_id
-- The Data Quality Dashboard wants an observation within a week of its visit.
LEFT JOIN work.visit AS visit
    ON visit.person_id = episode.person_id AND visit.visit_occurrence_id = episode.visit_occurrence_id
    AND greatest(scored.event_date, scored.exposure_start_date) BETWEEN visit.start_date - 7 AND visit.end_date + 7
WHERE scored.run_id = :run_id AND signal.is_signal AND rounded(scored.probability, 6) >= :least_probability
