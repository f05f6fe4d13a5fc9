-- Deletes the rows whose id and content are both as the ledger has them for these runs.
DELETE FROM :target
WHERE :id IN (SELECT row_id FROM results.written_row WHERE schema_name = :schema AND table_name = :table)
    AND :fingerprint IN (
        SELECT fingerprint FROM results.written_row
        WHERE schema_name = :schema AND table_name = :table AND run_id IN :run_ids
    )
