-- The place of each staged row that an earlier file already gave, equal in every column.
SELECT staged.file_number, staged.line_number, min(earlier.file_number) AS earlier_file_number
FROM work.staged
JOIN work.staged AS earlier ON earlier.file_number < staged.file_number AND :same_row
GROUP BY staged.file_number, staged.line_number
