-- One run's rows of a result table.
SELECT * FROM :stored WHERE run_id = :run_id
