-- The ledger entries of one table whose id no row has any more.
SELECT run_id, schema_name, table_name, row_id, fingerprint
FROM results.written_row AS written
WHERE schema_name = :schema AND table_name = :table
    AND NOT EXISTS (SELECT 1 FROM :target AS target WHERE :id = written.row_id)
