-- Makes room for a run's latest state.
DELETE FROM results.run WHERE run_id = :run_id;

DELETE FROM results.run_step WHERE run_id = :run_id
