-- Marks the notes that may hold a changed term as read by no reader, so that they are read again.
UPDATE results.note_read AS r
SET reader_id = 0
FROM work.reworded_note AS n
WHERE n.note_id = r.note_id AND n.person_id = r.person_id
