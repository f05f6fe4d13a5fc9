-- The notes of a :page, marked if they must be read, for an engine that keeps their texts to itself.
SELECT note_key, note_id, person_id, note_date, note_datetime, note_text, note_text IS NOT NULL AS unread
FROM :page AS page
