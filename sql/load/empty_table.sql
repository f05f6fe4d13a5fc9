-- Removes every row of a table.
DELETE FROM :target
