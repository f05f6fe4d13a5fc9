-- The cases that have an expert's opinion, whether it gives the drug by id or by name.
WITH drugs AS (
    SELECT DISTINCT drug_concept_id, lower(drug_name) AS name FROM results.adr_signal
)
SELECT episode_id, drug_concept_id FROM results.expert_opinion WHERE episode_id IS NOT NULL AND drug_concept_id IS NOT NULL
UNION
SELECT opinion.episode_id, drugs.drug_concept_id
FROM results.expert_opinion AS opinion
JOIN drugs ON drugs.name = lower(opinion.drug_name)
WHERE opinion.episode_id IS NOT NULL
