-- The commonest reactions among :episodes, shared out among signals, other drugs, disease and other causes.
WITH of_signals AS (
    SELECT scored.episode_id, sum(scored.probability) AS probability
    FROM results.all_adr_case AS scored
    WHERE scored.run_id = :run_id AND EXISTS (
        SELECT 1
        FROM results.all_adr_signal AS pair
        WHERE pair.run_id = :run_id AND pair.is_signal AND pair.drug_concept_id = scored.drug_concept_id
            AND pair.reaction_concept_id = scored.reaction_concept_id
    )
    GROUP BY scored.episode_id
)
SELECT
    reaction_concept_id,
    reaction_name,
    count(*) AS episodes,
    sum(coalesce(of_signals.probability, 0)) AS signals,
    sum(1 - probability_disease - probability_other - coalesce(of_signals.probability, 0)) AS other_drugs,
    sum(probability_disease) AS disease,
    sum(probability_other) AS other
FROM :episodes AS episode
LEFT JOIN of_signals ON of_signals.episode_id = episode.episode_id
WHERE episode.run_id = :run_id
GROUP BY reaction_concept_id, reaction_name
ORDER BY count(*) DESC, reaction_concept_id
LIMIT :most
