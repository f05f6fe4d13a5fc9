-- The ledger entries of some runs.
SELECT * FROM results.written_row WHERE run_id IN :run_ids
