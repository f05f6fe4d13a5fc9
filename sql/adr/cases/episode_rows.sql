-- Rows of adr_episode. Other causes take what the disease and the listed drugs leave.
WITH drugs AS (
    SELECT
        episode_id, SUM(rounded(probability, 6)) AS probability, SUM(conceded) AS conceded,
        MIN(tied_disease_concept_id) FILTER (WHERE rounded(conceded, 6) > 0) AS tied_disease_concept_id
    FROM work.case_share
    GROUP BY episode_id
),
shares AS (
    SELECT
        e.*, COALESCE(d.probability, 0) AS probability_drugs,
        rounded(COALESCE(s.probability_disease, 0) + COALESCE(d.conceded, 0), 6) AS probability_disease,
        CASE
            WHEN rounded(d.conceded - COALESCE(s.probability_disease, 0), 6) > 0 THEN d.tied_disease_concept_id
            ELSE s.disease_concept_id
        END AS disease_concept_id
    FROM work.reaction_episode AS e
    LEFT JOIN work.episode_share AS s ON s.episode_id = e.episode_id
    LEFT JOIN drugs AS d ON d.episode_id = e.episode_id
)
SELECT
    :run_id AS run_id, e.episode_id, e.person_id, e.event_date, e.precision, e.reaction_concept_id,
    reaction.name AS reaction_name, e.source_table, e.source_id, e.visit_occurrence_id, e.probability_disease,
    rounded(GREATEST(1 - e.probability_disease - e.probability_drugs, 0), 6) AS probability_other,
    e.disease_concept_id, disease.name AS disease_name
FROM shares AS e
JOIN work.concept AS reaction ON reaction.concept_id = e.reaction_concept_id
LEFT JOIN work.concept AS disease ON disease.concept_id = e.disease_concept_id
