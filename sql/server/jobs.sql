-- A page of the jobs, the newest first, or the one with :job_id.
SELECT *
FROM results.job
WHERE :job_id IS NULL OR job_id = :job_id
ORDER BY job_id DESC
LIMIT :most OFFSET :skipped
