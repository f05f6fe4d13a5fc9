-- How many rows the ledger lists for each table.
SELECT schema_name, table_name, count(*) AS written FROM results.written_row GROUP BY schema_name, table_name
