-- The schemas that look like a CDM.
SELECT DISTINCT table_schema
FROM information_schema.tables
WHERE table_catalog = current_database() AND lower(table_name) = 'person'
ORDER BY table_schema
