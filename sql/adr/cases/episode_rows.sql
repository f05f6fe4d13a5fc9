-- Rows of adr_episode. Diseases and other causes divide what the listed drugs leave, by their rates.
WITH drugs AS (
    SELECT
        episode_id, SUM(rounded(probability, 6)) AS probability, SUM(conceded) AS conceded,
        MIN(tied_disease_concept_id) FILTER (WHERE rounded(conceded, 6) > 0) AS tied_disease_concept_id
    FROM work.case_share
    GROUP BY episode_id
),
remainders AS (
    SELECT
        e.*, r.disease_concept_id, d.tied_disease_concept_id,
        1 - COALESCE(d.probability, 0) AS remainder, COALESCE(d.conceded, 0) AS conceded,
        COALESCE(r.disease_share, 0) * GREATEST(1 - COALESCE(d.probability, 0) - COALESCE(d.conceded, 0), 0) AS by_rate
    FROM work.reaction_episode AS e
    LEFT JOIN work.episode_rate AS r ON r.episode_id = e.episode_id
    LEFT JOIN drugs AS d ON d.episode_id = e.episode_id
),
shares AS (
    SELECT
        *,
        rounded(by_rate + conceded, 6) AS probability_disease,
        CASE WHEN rounded(conceded - by_rate, 6) > 0 THEN tied_disease_concept_id ELSE disease_concept_id END AS leading_id
    FROM remainders
)
SELECT
    :run_id AS run_id, e.episode_id, e.person_id, e.event_date, e.precision, e.reaction_concept_id,
    reaction.name AS reaction_name, e.source_table, e.source_id, e.visit_occurrence_id, e.probability_disease,
    rounded(GREATEST(e.remainder - e.probability_disease, 0), 6) AS probability_other,
    e.leading_id AS disease_concept_id, disease.name AS disease_name
FROM shares AS e
JOIN work.concept AS reaction ON reaction.concept_id = e.reaction_concept_id
LEFT JOIN work.concept AS disease ON disease.concept_id = e.leading_id
