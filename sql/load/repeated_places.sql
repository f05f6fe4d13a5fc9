-- The repeated rows, in the order of their files.
SELECT file_number, line_number, earlier_file_number
FROM work.repeated
ORDER BY file_number, line_number
