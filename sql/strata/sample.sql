-- A random sample of rows, the same on every engine for a seed.
SELECT row_id
FROM results.all_store_row
WHERE run_id = :run_id AND per = :per
ORDER BY stable_id(:salt || CAST(row_id AS TEXT)), row_id
LIMIT :size
