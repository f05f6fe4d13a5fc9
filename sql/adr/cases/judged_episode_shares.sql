-- The share of disease in each episode, rescaled where a case was judged.
SELECT s.episode_id, s.probability_disease * COALESCE(e.rest_factor, 1) AS probability_disease, s.disease_concept_id
FROM work.episode_share AS s
LEFT JOIN work.judged_episode AS e ON e.episode_id = s.episode_id
