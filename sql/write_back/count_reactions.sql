-- How many highly probable reactions are in the ledger. Each has one observation; the others are a study's.
SELECT count(*) AS reactions
FROM results.written_row
WHERE table_name = 'observation' AND run_id NOT IN (SELECT run_id FROM results.run WHERE command = 'analyze')
