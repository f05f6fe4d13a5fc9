-- For each episode with a judged case, the factors that keep its probabilities summing to 1.
WITH sums AS (
    SELECT j.episode_id, SUM(j.probability) AS judged, SUM(c.probability) AS unaided
    FROM work.judged_case AS j
    JOIN work.case_share AS c ON c.episode_id = j.episode_id AND c.drug_concept_id = j.drug_concept_id
    GROUP BY j.episode_id
)
SELECT
    episode_id, 1 / GREATEST(judged, 1) AS judged_factor,
    GREATEST(1 - judged, 0) / GREATEST(1 - unaided, 1e-9) AS rest_factor
FROM sums
