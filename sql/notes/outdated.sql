-- The page's notes that were read before, and have since gone or must be read again.
SELECT r.note_key, r.person_id
FROM results.note_read AS r
LEFT JOIN work.page_note AS n ON n.note_key = r.note_key AND NOT n.unread
WHERE r.person_id BETWEEN :first AND :last AND n.note_key IS NULL
    AND r.person_id IN (SELECT person_id FROM work.note_person)
