-- Those of some episodes that a stored run has scored.
SELECT DISTINCT episode_id FROM results.all_adr_episode WHERE episode_id IN :ids
