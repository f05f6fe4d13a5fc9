-- The features of a run.
SELECT * FROM results.all_feature WHERE run_id = :run_id
