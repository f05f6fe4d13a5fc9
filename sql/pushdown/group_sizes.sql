-- The first groups, with their values and numbers of rows.
SELECT value, count(*) AS row_count FROM work.row_group WHERE group_id <= :most GROUP BY value ORDER BY value
