-- For each case, the best-fitting lab trend that passes the F-test, runs in the direction linked to the
-- reaction, and goes :margin standard deviations beyond the changes in patients who never took the drug.
WITH significant AS MATERIALIZED (
    SELECT span.episode_id, span.drug_concept_id, span.reaction_concept_id, trend.*
    FROM work.case_trend AS trend
    JOIN work.significant_fit AS fit ON fit.points = trend.points AND trend.r_squared > fit.r_squared
    JOIN work.case_window AS span
        ON span.person_id = trend.person_id AND span.start_date = trend.start_date AND span.end_date = trend.end_date
),

supporting AS (
    SELECT
        episode_id, drug_concept_id, reaction_concept_id, lab_concept_id, slope,
        ROW_NUMBER() OVER (
            PARTITION BY episode_id, drug_concept_id, reaction_concept_id ORDER BY r_squared DESC, lab_concept_id, slope
        ) AS place
    FROM significant
    JOIN work.usual_trend AS usual USING (drug_concept_id, lab_concept_id, unit)
    JOIN work.lab_link AS link USING (lab_concept_id, reaction_concept_id)
    WHERE link.direction * slope > 0
        AND rounded(link.direction * (change - usual.mean_change) - :margin * usual.sd_change, 6) > 0
)

SELECT episode_id, drug_concept_id, reaction_concept_id, lab_concept_id, slope AS lab_slope
FROM supporting
WHERE place = 1
