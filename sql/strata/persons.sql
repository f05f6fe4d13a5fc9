-- The number of distinct persons in each stratum.
SELECT stratum_id, count(DISTINCT person_id) AS persons
FROM results.all_stratum_member
WHERE run_id = :run_id
GROUP BY stratum_id
