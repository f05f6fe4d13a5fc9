-- The rows of one matrix, in order.
SELECT person_id, visit_occurrence_id, index_date
FROM results.all_store_row
WHERE run_id = :run_id AND per = :per
ORDER BY row_id
