-- The rows of adr_episode. The leading disease takes its explained share of what the drugs leave.
WITH undrugged AS (
    SELECT episode_id, MAX(remainder) AS remainder FROM work.rival_drug GROUP BY episode_id
)

SELECT
    :run_id AS run_id,
    episode.episode_id,
    episode.person_id,
    episode.event_date,
    episode.precision,
    episode.reaction_concept_id,
    reaction.name AS reaction_name,
    episode.source_table,
    episode.source_id,
    episode.visit_occurrence_id,
    rounded(COALESCE(undrugged.remainder, 1) * COALESCE(rival.explained, 0), 9) AS probability_disease,
    rounded(COALESCE(undrugged.remainder, 1) * (1 - COALESCE(rival.explained, 0)), 9) AS probability_other,
    rival.disease_concept_id,
    disease.name AS disease_name
FROM work.reaction_episode AS episode
LEFT JOIN undrugged ON undrugged.episode_id = episode.episode_id
LEFT JOIN work.episode_disease AS rival ON rival.episode_id = episode.episode_id
LEFT JOIN work.concept AS reaction ON reaction.concept_id = episode.reaction_concept_id
LEFT JOIN work.concept AS disease ON disease.concept_id = rival.disease_concept_id
