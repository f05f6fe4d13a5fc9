-- One patient's notes between two days, without those that Sequela wrote.
SELECT note_id, coalesce(note_date, CAST(note_datetime AS DATE)) AS note_date, note_title, note_text
FROM cdm.note
WHERE person_id = :person
    AND coalesce(note_date, CAST(note_datetime AS DATE)) BETWEEN :first_day AND :last_day
    AND note_text <> '' AND coalesce(note_source_value, '') NOT IN :markers
