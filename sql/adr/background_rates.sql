-- For each episode: the background that drugs scale; bounds on all but drugs; the whole rate;
-- the share of disease; and the leading disease.
WITH sums AS (
    SELECT
        episode_id,
        1 + COALESCE(SUM(added) FILTER (WHERE kind NOT IN ('drug', 'interaction', 'age', 'calendar')), 0) AS background,
        1 + COALESCE(SUM(scaled) FILTER (WHERE kind IN ('age', 'calendar')), 0) AS trend,
        1 + COALESCE(SUM(added * low) FILTER (WHERE kind NOT IN ('drug', 'interaction')), 0) AS background_low,
        1 + COALESCE(SUM(added * high) FILTER (WHERE kind NOT IN ('drug', 'interaction')), 0) AS background_high,
        COALESCE(SUM(added) FILTER (WHERE kind IN ('disease', 'unrecorded')), 0) AS disease,
        1 + SUM(added) AS added,
        SUM(scaled) AS scaled
    FROM work.cause_rate
    GROUP BY episode_id
),
diseases AS (
    SELECT
        episode_id, cause_id,
        ROW_NUMBER() OVER (PARTITION BY episode_id ORDER BY added DESC, cause_id) AS place
    FROM work.cause_rate
    WHERE kind IN ('disease', 'unrecorded')
)
SELECT
    s.episode_id, s.background,
    s.background_low + (s.trend - 1) * s.background AS background_low,
    s.background_high + (s.trend - 1) * s.background AS background_high,
    s.added + s.scaled * s.background AS total,
    s.disease * s.trend / (s.added + s.scaled * s.background) AS probability_disease,
    d.cause_id AS disease_concept_id
FROM sums AS s
LEFT JOIN diseases AS d ON d.episode_id = s.episode_id AND d.place = 1
