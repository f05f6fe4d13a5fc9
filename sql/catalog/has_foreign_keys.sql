-- Whether any of some tables that the user may write to has a foreign key.
SELECT count(*) > 0 AS found
FROM information_schema.table_constraints
WHERE table_catalog = current_database() AND table_schema = :schema AND lower(table_name) IN :tables
    AND constraint_type = 'FOREIGN KEY'
