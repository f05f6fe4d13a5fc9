-- The columns of every table and view in one schema.
SELECT table_name, column_name, data_type, character_maximum_length
FROM information_schema.columns
WHERE table_catalog = current_database() AND table_schema = :schema
ORDER BY table_name, ordinal_position
