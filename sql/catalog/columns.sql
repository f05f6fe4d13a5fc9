-- The columns of every table and view in one schema that the user has any right to.
SELECT table_name, column_name, CAST(ordinal_position AS BIGINT) AS ordinal_position
FROM information_schema.columns
WHERE table_catalog = current_database() AND table_schema = :schema
UNION ALL
-- PostgreSQL leaves materialized views out of the information schema.
SELECT relation.relname, field.attname, field.attnum
FROM pg_catalog.pg_class AS relation
JOIN pg_catalog.pg_namespace AS home ON home.oid = relation.relnamespace
JOIN pg_catalog.pg_attribute AS field ON field.attrelid = relation.oid
WHERE home.nspname = :schema AND relation.relkind = 'm' AND field.attnum > 0
ORDER BY table_name, ordinal_position
