-- The episodes on the line of days, in order.
SELECT reaction_concept_id, stratum, position
FROM work.baseline_episode
ORDER BY position, reaction_concept_id
