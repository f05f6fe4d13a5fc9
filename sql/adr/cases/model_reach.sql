-- How long before its start, and after its end, any cause of a run's model acts.
SELECT COALESCE(MIN(first_day), 0) AS first_day, COALESCE(MAX(last_day_after_stop), 0) AS last_day_after_stop
FROM results.all_adr_model
WHERE run_id = :run_id
