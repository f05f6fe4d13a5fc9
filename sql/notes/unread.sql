-- The texts that must be read, from a page that holds them.
SELECT note_key, note_id, person_id, note_text FROM work.page_note WHERE unread
