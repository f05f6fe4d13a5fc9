-- How many loads came after a run, and so are missing from its results.
SELECT count(*) AS loads FROM results.run_step WHERE step = 'load' AND run_id > :run_id
