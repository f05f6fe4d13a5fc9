-- The lower-case name of every relation in one schema, including those that the user may not read.
SELECT lower(relation.relname) AS table_name
FROM pg_catalog.pg_class AS relation
JOIN pg_catalog.pg_namespace AS home ON home.oid = relation.relnamespace
WHERE home.nspname = :schema
