-- The cases of signals in which the drug is likelier than all other causes together.
SELECT
    scored.run_id, scored.person_id, scored.episode_id, scored.event_date,
    scored.reaction_concept_id, scored.reaction_name, scored.drug_concept_id, scored.drug_name,
    CASE WHEN episode.precision = 'day' THEN
        CAST(days_between(scored.exposure_start_date, scored.event_date) AS BIGINT)
    END AS days_since_start,
    scored.probability, scored.belief, scored.plausibility, pair.listed,
    episode.disease_name AS rival_disease_name, scored.exposure_start_date,
    CASE WHEN episode.precision = 'day' THEN
        CAST(days_between(coalesce(scored.cycle_start_date, scored.exposure_start_date), scored.event_date) AS BIGINT)
    END AS days_since_cycle_start
FROM results.all_adr_case AS scored
JOIN results.all_adr_signal AS pair
    ON pair.run_id = scored.run_id AND pair.drug_concept_id = scored.drug_concept_id
    AND pair.reaction_concept_id = scored.reaction_concept_id
JOIN results.all_adr_episode AS episode ON episode.run_id = scored.run_id AND episode.episode_id = scored.episode_id
WHERE scored.run_id = :run_id AND pair.is_signal AND rounded(scored.probability, 6) > 0.5
