-- Sufficient statistics for each feature's distribution. They come from a histogram of its distinct values,
-- in which the zeros that counts and flags leave unwritten take a single row.
WITH written AS (
    SELECT feature_id, value, CAST(count(*) AS DOUBLE) AS n
    FROM :cells AS c
    WHERE run_id = :run_id
    GROUP BY feature_id, value
),
total AS (
    SELECT
        w.feature_id,
        sum(w.n) AS written,
        CASE WHEN f.absent_means = 'zero' THEN :row_count ELSE sum(w.n) END AS observed,
        sum(w.value * w.n) AS total
    FROM written AS w
    JOIN results.all_feature AS f ON f.run_id = :run_id AND f.feature_id = w.feature_id
    GROUP BY w.feature_id, f.absent_means
),
histogram AS (
    SELECT feature_id, value, n, sum(n) OVER (PARTITION BY feature_id ORDER BY value ROWS UNBOUNDED PRECEDING) AS upto
    FROM (
        SELECT feature_id, value, n FROM written
        UNION ALL
        SELECT feature_id, 0, observed - written FROM total WHERE observed > written
    ) AS bar
),
-- The quantile at rank h is the mean of the sorted values over the ranks from h to h + 1.
quartile AS (
    SELECT
        feature_id,
        sum(value * GREATEST(LEAST(upto, q1 + 1) - GREATEST(upto - n, q1), 0)) AS lower_quartile,
        sum(value * GREATEST(LEAST(upto, 2 * q1 + 1) - GREATEST(upto - n, 2 * q1), 0)) AS median,
        sum(value * GREATEST(LEAST(upto, 3 * q1 + 1) - GREATEST(upto - n, 3 * q1), 0)) AS upper_quartile
    FROM histogram
    JOIN (SELECT feature_id, (observed - 1) / 4 AS q1 FROM total) AS ranks USING (feature_id)
    GROUP BY feature_id
)
SELECT
    feature_id, t.observed, t.total, q.lower_quartile, q.median, q.upper_quartile,
    sum(CASE WHEN h.value <> 0 THEN h.n ELSE 0 END) AS nonzero,
    sum(h.n * (h.value - t.total / t.observed) * (h.value - t.total / t.observed)) AS squared_deviations,
    min(h.value) AS minimum,
    max(h.value) AS maximum,
    sum(CASE
        WHEN GREATEST(q.lower_quartile - h.value, h.value - q.upper_quartile)
            > :fence * (q.upper_quartile - q.lower_quartile)
        THEN h.n ELSE 0
    END) AS outliers
FROM histogram AS h
JOIN total AS t USING (feature_id)
JOIN quartile AS q USING (feature_id)
GROUP BY feature_id, t.observed, t.total, q.lower_quartile, q.median, q.upper_quartile
