-- How many highly probable reactions from one run now stand as observations.
SELECT count(*) AS written FROM results.written_row WHERE table_name = 'observation' AND run_id = :run_id
