-- The rows of a result table that are published, under whatever name.
SELECT * FROM :stored WHERE run_id IN (SELECT run_id FROM results.publication)
