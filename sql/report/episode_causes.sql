-- The commonest reactions, with their episodes shared out among drugs, disease and other causes.
SELECT
    reaction_concept_id,
    reaction_name,
    count(*) AS episodes,
    count(*) - sum(probability_disease) - sum(probability_other) AS drugs,
    sum(probability_disease) AS disease,
    sum(probability_other) AS other
FROM results.all_adr_episode
WHERE run_id = :run_id
GROUP BY reaction_concept_id, reaction_name
ORDER BY count(*) DESC, reaction_concept_id
LIMIT :most
