-- The size of one run's reaction results.
SELECT
    count(*) AS pairs,
    count(*) FILTER (WHERE is_signal) AS signals,
    count(*) FILTER (WHERE is_signal AND NOT listed) AS unlisted_signals,
    count(*) FILTER (WHERE listed) AS listed,
    count(*) FILTER (WHERE status = 'withheld') AS withheld,
    count(*) FILTER (WHERE status = 'calibrated') AS calibrated,
    (SELECT count(*) FROM results.all_adr_episode WHERE run_id = :run_id) AS episodes
FROM results.all_adr_signal
WHERE run_id = :run_id
