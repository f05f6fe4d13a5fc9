-- How many rows of some runs the ledger lists for each table.
SELECT schema_name, table_name, count(*) AS written
FROM results.written_row
WHERE run_id IN :run_ids
GROUP BY schema_name, table_name
