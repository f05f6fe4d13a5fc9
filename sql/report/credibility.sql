-- How many cases fall in each of :bins equal stretches of the credibility index.
WITH binned AS (
    SELECT CAST(least(floor(credibility * :bins + 0.000001), :bins - 1) AS BIGINT) AS bin
    FROM results.all_adr_case
    WHERE run_id = :run_id AND credibility IS NOT NULL
)
SELECT bin, count(*) AS cases FROM binned GROUP BY bin ORDER BY bin
