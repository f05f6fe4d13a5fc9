-- Rows of network_pair.
WITH takers AS (
    SELECT DISTINCT cause_id AS drug_concept_id, person_id FROM work.onset WHERE kind = 'drug'
),
sufferers AS (
    SELECT reaction_concept_id, person_id, stable_id(CAST(person_id AS TEXT)) % 2147483647 AS person_hash
    FROM work.fitted_episode
    GROUP BY reaction_concept_id, person_id
),
patients AS (
    SELECT
        t.drug_concept_id, s.reaction_concept_id, COUNT(*) AS patients,
        CAST(SUM(s.person_hash) AS BIGINT) AS patient_set
    FROM takers AS t
    JOIN sufferers AS s ON s.person_id = t.person_id
    GROUP BY t.drug_concept_id, s.reaction_concept_id
)
SELECT
    :run_id AS run_id, j.drug_concept_id, j.reaction_concept_id, p.patients, p.patient_set, j.leaflet,
    j.negative_control, j.status, j.first_day_log_odds, j.own_share, j.weight, j.confounding_sd, j.inseparable
FROM work.pair_judgement AS j
JOIN patients AS p ON p.drug_concept_id = j.drug_concept_id AND p.reaction_concept_id = j.reaction_concept_id
