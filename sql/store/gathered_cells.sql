-- Each row with its cells in the chosen columns, as two lists in step. A row with none has NULL lists.
WITH gathered AS (
    SELECT c.row_id, ARRAY_AGG(f.position) AS positions, ARRAY_AGG(c.value) AS cell_values
    FROM :cells AS c
    JOIN work.store_column AS f ON f.feature_id = c.feature_id
    WHERE c.run_id = :run_id AND c.value IS NOT NULL
    GROUP BY c.row_id
)
SELECT r.row_id, g.positions, g.cell_values
FROM results.all_store_row AS r
LEFT JOIN gathered AS g ON g.row_id = r.row_id
WHERE r.run_id = :run_id AND r.per = :per
