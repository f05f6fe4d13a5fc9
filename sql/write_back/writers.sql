-- The runs in the ledger, each with its study if it was one.
SELECT DISTINCT written.run_id, run.name AS study
FROM results.written_row AS written
LEFT JOIN results.run AS run ON run.run_id = written.run_id AND run.command = 'analyze'
