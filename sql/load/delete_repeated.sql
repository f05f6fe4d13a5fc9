-- Removes the repeated rows from those staged.
DELETE FROM work.staged AS staged
WHERE EXISTS (
    SELECT 1 FROM work.repeated
    WHERE repeated.file_number = staged.file_number AND repeated.line_number = staged.line_number
)
