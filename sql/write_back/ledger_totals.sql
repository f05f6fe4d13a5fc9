-- How many rows some ledger entries list for each table.
SELECT schema_name, table_name, count(*) AS written FROM :entries GROUP BY schema_name, table_name
