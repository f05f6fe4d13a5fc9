-- For each episode: bounds on the rate without drugs, and the diseases' share of it; the whole rate; and the
-- leading disease. Drugs' ratios multiply, and share what they bring by their logs, at `per_log_ratio`.
WITH sums AS (
    SELECT
        episode_id,
        1 + COALESCE(SUM(added) FILTER (WHERE kind NOT IN ('drug', 'interaction', 'age', 'calendar')), 0) AS background,
        EXP(COALESCE(SUM(LN(1 + scaled)) FILTER (WHERE kind IN ('age', 'calendar')), 0)) AS trend,
        1 + COALESCE(SUM(added * low) FILTER (WHERE kind NOT IN ('drug', 'interaction')), 0) AS background_low,
        1 + COALESCE(SUM(added * high) FILTER (WHERE kind NOT IN ('drug', 'interaction')), 0) AS background_high,
        COALESCE(SUM(added) FILTER (WHERE kind IN ('disease', 'unrecorded')), 0) AS disease,
        1 + SUM(added) AS added,
        COALESCE(SUM(LN(1 + scaled)) FILTER (WHERE kind IN ('drug', 'interaction')), 0) AS log_ratio
    FROM work.cause_rate
    GROUP BY episode_id
),
rates AS (
    SELECT
        *,
        added + background * (trend * EXP(log_ratio) - 1) AS total,
        background * trend * COALESCE((EXP(log_ratio) - 1) / NULLIF(log_ratio, 0), 1) AS per_log_ratio
    FROM sums
),
diseases AS (
    SELECT
        episode_id, cause_id,
        ROW_NUMBER() OVER (PARTITION BY episode_id ORDER BY added DESC, cause_id) AS place
    FROM work.cause_rate
    WHERE kind IN ('disease', 'unrecorded')
)
SELECT
    s.episode_id, s.per_log_ratio, s.total,
    s.background_low + (s.trend - 1) * s.background AS background_low,
    s.background_high + (s.trend - 1) * s.background AS background_high,
    s.disease / s.background AS disease_share,
    d.cause_id AS disease_concept_id
FROM rates AS s
LEFT JOIN diseases AS d ON d.episode_id = s.episode_id AND d.place = 1
