-- For each case, the best-fitting lab trend that passes the F-test, runs in the direction linked to the
-- reaction, and goes :margin standard deviations beyond the changes in patients who never took the drug.
WITH supporting AS (
    SELECT
        span.episode_id, span.drug_concept_id, span.reaction_concept_id, trend.lab_concept_id, trend.slope,
        ROW_NUMBER() OVER (
            PARTITION BY span.episode_id, span.drug_concept_id, span.reaction_concept_id
            ORDER BY trend.r_squared DESC, trend.lab_concept_id, trend.slope
        ) AS place
    FROM work.case_window AS span
    JOIN work.case_trend AS trend
        ON trend.person_id = span.person_id AND trend.start_date = span.start_date AND trend.end_date = span.end_date
    JOIN work.lab_kind AS kind ON kind.concept_id = trend.lab_concept_id
    JOIN work.lab_link AS link ON link.lab = kind.lab AND link.reaction_concept_id = span.reaction_concept_id
    JOIN work.significant_fit AS significant ON significant.points = trend.points
    JOIN work.usual_trend AS usual
        ON usual.drug_concept_id = span.drug_concept_id
        AND usual.lab_concept_id = trend.lab_concept_id
        AND usual.unit = trend.unit
    WHERE trend.r_squared > significant.r_squared
        AND link.direction * trend.slope > 0
        AND rounded(link.direction * (trend.change - usual.mean_change) - :margin * usual.sd_change, 6) > 0
)

SELECT episode_id, drug_concept_id, reaction_concept_id, lab_concept_id, slope AS lab_slope
FROM supporting
WHERE place = 1
