-- How many of :cases each pair has.
SELECT run_id, drug_concept_id, reaction_concept_id, count(*) AS cases
FROM :cases AS scored
WHERE run_id = :run_id
GROUP BY run_id, drug_concept_id, reaction_concept_id
