-- A page of the opinions, the newest first. One on a case comes with its patient.
SELECT opinion.*, episode.person_id
FROM (
    SELECT * FROM results.expert_opinion ORDER BY opinion_id DESC LIMIT :most OFFSET :skipped
) AS opinion
LEFT JOIN results.adr_episode AS episode ON episode.episode_id = opinion.episode_id
ORDER BY opinion.opinion_id DESC
