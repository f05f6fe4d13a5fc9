-- Deletes the rows whose id and content are both as the ledger entries in work.leaving have them.
DELETE FROM :target
WHERE :id IN (SELECT row_id FROM work.leaving WHERE schema_name = :schema AND table_name = :table)
    AND :fingerprint IN (SELECT fingerprint FROM work.leaving WHERE schema_name = :schema AND table_name = :table)
