-- The statistics of each series (a concept in one unit) in each row and window. A result such as "<5" is no
-- exact value, so a statistic that it could change is NULL. Computed values keep nine significant digits,
-- which hides the order in which an engine adds.
WITH result AS (
    SELECT
        f.row_id, f.window_id, s.series_id, f.moment, f.dated, f.source_id,
        CASE WHEN :limits_as_values THEN 0 ELSE f.bound END AS bound,
        CASE
            WHEN s.factor = 1 AND s.shift = 0 THEN f.value
            ELSE floor((f.value * s.factor + s.shift) * 1e10 + 0.5) / 1e10
        END AS value
    FROM work.store_fact AS f
    JOIN work.store_series AS s ON s.domain = f.domain AND s.concept_id = f.concept_id AND s.unit_id = f.unit_id
    WHERE f.value IS NOT NULL
),
ordered AS (
    SELECT
        row_id, window_id, series_id, moment, dated, bound, value,
        CASE WHEN bound = 0 THEN value END AS exact_value,
        row_number() OVER in_time = 1 AS is_first,
        lead(moment) OVER in_time IS NULL AS is_last
    FROM result
    WINDOW in_time AS (PARTITION BY row_id, window_id, series_id ORDER BY moment, source_id, value, bound)
),
summary AS (
    SELECT
        row_id, window_id, series_id,
        max(CASE WHEN is_first THEN exact_value END) AS first_value,
        max(CASE WHEN is_last THEN exact_value END) AS last_value,
        CASE WHEN min(bound) >= 0 AND min(exact_value) = min(value) THEN min(value) END AS min_value,
        CASE WHEN max(bound) <= 0 AND max(exact_value) = max(value) THEN max(value) END AS max_value,
        CASE WHEN count(exact_value) = count(*) THEN avg(value) END AS mean_value,
        CASE
            WHEN count(exact_value) = count(*) AND bool_and(dated) AND max(moment) > min(moment)
            THEN regr_slope(value, moment)
        END AS slope_value,
        -- The divisor is ln 10.
        power(10, 8 - floor(ln(GREATEST(max(abs(value)), 1e-30)) / 2.302585)) AS grid
    FROM ordered
    GROUP BY row_id, window_id, series_id
)
SELECT
    r.row_id, r.person_id, r.visit_occurrence_id, r.index_date,
    window_id, series_id, first_value, last_value, min_value, max_value,
    CASE
        WHEN min_value = max_value THEN min_value ELSE floor(mean_value * grid + 0.5001) / grid
    END AS mean_value,
    floor(slope_value * grid + 0.5001) / grid AS slope_value
FROM summary
JOIN work.store_row AS r ON r.row_id = summary.row_id
