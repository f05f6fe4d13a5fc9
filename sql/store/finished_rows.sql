-- The rows of the matrix being built, for store_row.
SELECT :run_id AS run_id, :per AS per, row_id, person_id, visit_occurrence_id, index_date
FROM work.store_row
