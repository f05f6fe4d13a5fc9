-- How many rows cannot enter a survival curve, for each reason.
SELECT
    count(*) FILTER (WHERE duration IS NULL OR event IS NULL) AS missing,
    count(*) FILTER (WHERE duration < 0) AS negative,
    count(*) FILTER (WHERE event NOT IN (0, 1)) AS not_flags
FROM work.timed_row
