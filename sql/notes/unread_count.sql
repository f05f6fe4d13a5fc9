-- How many of the page's notes must be read.
SELECT COUNT(note_text) AS notes
FROM work.page_note
