-- The page's notes that have just been read.
SELECT note_key, note_id, person_id, :reader_id AS reader_id, :system AS nlp_system, :today AS nlp_date
FROM work.page_note
WHERE unread
