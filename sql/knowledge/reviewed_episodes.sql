-- The reaction of each episode that an expert has given an opinion on.
SELECT episode_id, reaction_concept_id
FROM work.reaction_episode
WHERE episode_id IN (SELECT episode_id FROM results.expert_opinion)
