-- How many rows one run has in a result table.
SELECT count(*) AS row_count FROM :stored WHERE run_id = :run_id
