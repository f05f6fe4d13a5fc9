-- The page's notes that must be read.
SELECT note_key, note_id, person_id, note_text
FROM work.page_note
WHERE note_text IS NOT NULL
