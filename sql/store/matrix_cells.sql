-- The cells of the chosen columns, in order of row.
SELECT c.row_id, f.position, c.value
FROM :cells AS c
JOIN work.store_column AS f ON f.feature_id = c.feature_id
WHERE c.run_id = :run_id
ORDER BY c.row_id
