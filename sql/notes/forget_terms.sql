-- Empties the record of the names that notes were searched for.
DELETE FROM results.note_term
