-- Removes the rows that the staged ones replace.
DELETE FROM :target AS present
WHERE EXISTS (SELECT 1 FROM work.staged WHERE :same_key)
