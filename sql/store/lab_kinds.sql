-- For each series and window, the number of cells of each statistic.
SELECT
    window_id, series_id,
    count(first_value) AS "first", count(last_value) AS "last", count(min_value) AS "min",
    count(max_value) AS "max", count(mean_value) AS "mean", count(slope_value) AS "slope"
FROM work.store_lab
GROUP BY window_id, series_id
