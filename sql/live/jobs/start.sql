-- Marks a job as under way.
UPDATE results.job SET status = 'running', started_at = :now, run_id = :run_id WHERE job_id = :job_id
