-- One run's settings, as JSON.
SELECT settings FROM results.run WHERE run_id = :run_id
