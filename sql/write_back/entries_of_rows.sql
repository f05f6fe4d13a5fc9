-- The ledger entries of some rows, which are given as they stand now. An edited row has none.
SELECT run_id, schema_name, table_name, row_id, fingerprint
FROM results.written_row
WHERE schema_name = :schema AND table_name = :table AND fingerprint IN (SELECT fingerprint FROM :standing AS standing)
