-- One patient's reaction episodes between two days, each with its likeliest drug if it has any.
WITH ranked AS (
    SELECT
        episode_id, drug_concept_id, drug_name, belief, probability, plausibility,
        row_number() OVER (PARTITION BY episode_id ORDER BY rounded(probability, 6) DESC, drug_concept_id) AS place
    FROM results.adr_case
    WHERE person_id = :person
)
SELECT
    episode.episode_id, episode.event_date, episode.precision, episode.reaction_concept_id, episode.reaction_name,
    episode.probability_disease, episode.disease_name, episode.source_table,
    ranked.drug_concept_id, ranked.drug_name, ranked.belief, ranked.probability, ranked.plausibility
FROM results.adr_episode AS episode
LEFT JOIN ranked ON ranked.episode_id = episode.episode_id AND ranked.place = 1
WHERE episode.person_id = :person AND episode.event_date BETWEEN :first_day AND :last_day
ORDER BY episode.event_date, episode.episode_id
