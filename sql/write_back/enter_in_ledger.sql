-- Ledger entries for the rows of one table that have a key in work.outgoing, fingerprinted as the database stored them.
SELECT :run_id AS run_id, :schema AS schema_name, :table AS table_name, :id AS row_id, :fingerprint AS fingerprint
FROM :target AS target
WHERE :id IN (SELECT :outgoing_id FROM work.outgoing) AND :stored_key IN (SELECT :outgoing_key FROM work.outgoing)
