-- The cells in the first rows and columns of a study's tables, each with the size of its table.
WITH sized AS (
    SELECT
        *,
        max(row_number) OVER (PARTITION BY step_number, table_name) AS row_count,
        max(column_number) OVER (PARTITION BY step_number, table_name) AS column_count
    FROM results.all_study_value
    WHERE run_id = :run_id
)
SELECT * FROM sized WHERE row_number <= :most_rows AND column_number <= :most_columns
