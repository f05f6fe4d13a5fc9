-- One row: how many rows a table has beyond one per key.
SELECT (SELECT count(*) FROM :target) - (SELECT count(*) FROM (:distinct_keys) AS distinct_keys) AS repeated_key
