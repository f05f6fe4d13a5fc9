-- The jobs that have not ended, oldest first.
SELECT * FROM results.job WHERE status IN ('queued', 'running') ORDER BY job_id
