-- Forgets the entries in work.leaving, once their rows have been removed.
DELETE FROM results.written_row AS written
WHERE EXISTS (
    SELECT 1 FROM work.leaving AS leaving
    WHERE leaving.schema_name = written.schema_name AND leaving.table_name = written.table_name
        AND leaving.fingerprint = written.fingerprint
)
