-- The id for a new job.
SELECT COALESCE(MAX(job_id), 0) + 1 AS job_id FROM results.job
