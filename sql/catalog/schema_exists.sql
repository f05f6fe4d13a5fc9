-- Whether a schema exists.
SELECT count(*) > 0 AS found
FROM information_schema.schemata
WHERE catalog_name = current_database() AND schema_name = :schema
