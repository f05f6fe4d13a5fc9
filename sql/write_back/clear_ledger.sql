-- Forgets what was written, once it has been removed.
DELETE FROM results.written_row
