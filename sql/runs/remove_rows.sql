-- Removes a superseded run's rows from a result table.
DELETE FROM :stored WHERE run_id = :run_id
