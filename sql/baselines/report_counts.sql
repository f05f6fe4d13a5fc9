-- The two-by-two table of each ingredient and reaction, taking every episode as a spontaneous report
-- that names the ingredients whose risk window covers it.
WITH named AS (
    SELECT DISTINCT e.episode_id, e.reaction_concept_id, t.ingredient_id AS drug_concept_id
    FROM work.baseline_episode AS e
    INNER JOIN work.treatment AS t
        ON t.person_id = e.person_id AND e.event_date BETWEEN t.start_date AND t.end_date + :risk_days
    WHERE t.precision = 'day'
),

pairs AS (
    SELECT
        drug_concept_id,
        reaction_concept_id,
        COUNT(*) AS cases,
        CAST(SUM(COUNT(*)) OVER (PARTITION BY drug_concept_id) AS BIGINT) AS with_drug
    FROM named
    GROUP BY drug_concept_id, reaction_concept_id
),

reactions AS (
    SELECT reaction_concept_id, COUNT(*) AS with_reaction, CAST(SUM(COUNT(*)) OVER () AS BIGINT) AS reports
    FROM work.baseline_episode
    GROUP BY reaction_concept_id
)

SELECT
    p.drug_concept_id,
    p.reaction_concept_id,
    p.cases,
    p.with_drug - p.cases AS drug_only,
    r.with_reaction - p.cases AS reaction_only,
    r.reports - p.with_drug - r.with_reaction + p.cases AS neither
FROM pairs AS p
INNER JOIN reactions AS r ON r.reaction_concept_id = p.reaction_concept_id
WHERE p.cases >= :min_cases
