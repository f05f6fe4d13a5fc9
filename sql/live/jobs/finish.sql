-- Records how a job ended.
UPDATE results.job SET status = :status, finished_at = :now, outcome = :outcome WHERE job_id = :job_id
