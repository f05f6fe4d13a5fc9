-- The most points behind any case's trend.
SELECT COALESCE(MAX(points), 0) AS points FROM work.case_trend
