-- The commonest reactions in a stratum's visits or persons, as :row_key says, with their episodes shared out by cause.
SELECT
    episode.reaction_concept_id,
    episode.reaction_name,
    count(*) AS episodes,
    count(*) - sum(episode.probability_disease) - sum(episode.probability_other) AS drugs,
    sum(episode.probability_disease) AS disease,
    sum(episode.probability_other) AS other
FROM results.adr_episode AS episode
JOIN results.stratum_member AS member
    ON member.person_id = episode.person_id AND member.:row_key = episode.:row_key
WHERE member.stratum_id = :stratum_id
GROUP BY episode.reaction_concept_id, episode.reaction_name
ORDER BY count(*) DESC, episode.reaction_concept_id
LIMIT :most
