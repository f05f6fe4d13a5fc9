-- One feature's value in each row of the matrix. Where no cell is stored it is :absent, zero or NULL.
SELECT r.row_id, r.person_id, coalesce(c.value, :absent) AS value
FROM results.all_store_row AS r
LEFT JOIN :cells AS c ON c.run_id = :run_id AND c.feature_id = :feature_id AND c.row_id = r.row_id
WHERE r.run_id = :run_id AND r.per = :per
