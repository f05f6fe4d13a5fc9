-- Why records were set aside.
SELECT reason, count(*) AS records FROM results.rejected_record WHERE run_id >= :since_run GROUP BY reason
