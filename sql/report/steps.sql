-- The latest attempt at each step, among the runs that the report shows and the loads and notes before them.
WITH ranked AS (
    SELECT *, row_number() OVER (PARTITION BY step ORDER BY run_id DESC) AS age
    FROM results.run_step
    WHERE run_id IN :run_ids OR (step IN ('load', 'notes') AND run_id <= :newest)
)
SELECT step, done, outcome, seconds FROM ranked WHERE age = 1 ORDER BY run_id, position
