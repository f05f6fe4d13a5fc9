-- The four parts of the credibility index for each of :cases, each from 0 to 1 and higher when the drug
-- is the more credible cause. :cases has work.candidate's columns, but may name any reaction.
WITH taken AS (
    SELECT episode_id, COUNT(*) AS drugs FROM work.candidate GROUP BY episode_id
)

SELECT
    asked.episode_id,
    asked.drug_concept_id,
    asked.reaction_concept_id,
    COALESCE(arc.strength, 0) AS causal_strength,
    1 - COALESCE(rival.explained, 0) AS correlation,
    1 / CAST(taken.drugs AS DOUBLE) AS effect_size,
    CAST(CASE WHEN trend.episode_id IS NULL THEN 0 ELSE 1 END AS DOUBLE) AS temporal,
    trend.lab_concept_id,
    trend.lab_slope
FROM :cases AS asked
JOIN taken ON taken.episode_id = asked.episode_id
LEFT JOIN (SELECT * FROM work.arc WHERE is_drug) AS arc
    ON arc.parent_id = asked.drug_concept_id AND arc.reaction_concept_id = asked.reaction_concept_id
LEFT JOIN work.rival_disease AS rival
    ON rival.episode_id = asked.episode_id AND rival.reaction_concept_id = asked.reaction_concept_id
LEFT JOIN work.supporting_trend AS trend
    ON trend.episode_id = asked.episode_id
    AND trend.drug_concept_id = asked.drug_concept_id
    AND trend.reaction_concept_id = asked.reaction_concept_id
