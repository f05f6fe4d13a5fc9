-- The highest id in a table, or 0.
SELECT coalesce(max(:id), 0) AS last_id
FROM :stored
