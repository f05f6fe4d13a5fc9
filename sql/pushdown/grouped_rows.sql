-- The rows that have a group. Groups are numbered from 0, in order of their value.
SELECT row_id, person_id, value, dense_rank() OVER (ORDER BY value) - 1 AS group_id
FROM :row_values AS row_values
WHERE value IS NOT NULL
