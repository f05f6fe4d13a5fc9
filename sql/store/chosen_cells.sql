-- The cells of the chosen rows and columns, in the order in which the rows were chosen.
SELECT r.position AS row_position, f.position AS column_position, c.value
FROM :cells AS c
JOIN work.store_chosen AS r ON r.row_id = c.row_id
JOIN work.store_column AS f ON f.feature_id = c.feature_id
WHERE c.run_id = :run_id
ORDER BY r.position
