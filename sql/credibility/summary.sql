-- The row of adr_credibility. The low zone ends at the first quartile.
SELECT
    :run_id AS run_id,
    COUNT(*) AS cases,
    CAST(:explained_variance AS DOUBLE) AS explained_variance,
    rounded(QUANTILE_CONT(credibility, 0.25), 9) AS low_zone_limit
FROM work.credibility
