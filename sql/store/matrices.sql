-- The matrices of a run's store or, with no run given, of the published main one. The preferred one is last.
SELECT run_id, per, row_count, settings
FROM results.all_store
WHERE run_id = COALESCE(:run_id, (SELECT min(run_id) FROM results.store))
ORDER BY preferred
