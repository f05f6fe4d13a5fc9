-- The patients whose :notes differ from when they were last read, or were read in another way.
-- One pass over the texts with a quick checksum spares the others a far slower one.
WITH present AS (
    SELECT
        person_id,
        COUNT(*) AS notes,
        CAST(SUM(:row_bytes + COALESCE(BIT_LENGTH(note_text), 0) / 8) AS BIGINT) AS bytes,
        CAST(SUM(checksum(
            CAST(note_id AS TEXT) || '|' || COALESCE(CAST(note_date AS TEXT), '')
            || '|' || COALESCE(CAST(note_datetime AS TEXT), '') || '|' || COALESCE(CAST(checksum(note_text) AS TEXT), '')
        )) AS BIGINT) AS notes_sum
    FROM :notes AS note
    WHERE :everyone OR person_id IN (SELECT person_id FROM work.asked_person)
    GROUP BY person_id
),
earlier AS (
    SELECT person_id, BOOL_AND(reader_id = :reader_id) AS is_same_reader
    FROM results.note_read
    WHERE :everyone OR person_id IN (SELECT person_id FROM work.asked_person)
    GROUP BY person_id
)
SELECT
    COALESCE(present.person_id, earlier.person_id) AS person_id,
    COALESCE(present.notes, 0) AS notes,
    COALESCE(present.bytes, 0) AS bytes,
    present.notes_sum
FROM present
FULL JOIN earlier ON earlier.person_id = present.person_id
LEFT JOIN results.note_checksum AS stored ON stored.person_id = present.person_id
WHERE NOT COALESCE(earlier.is_same_reader AND stored.notes_sum = present.notes_sum, FALSE)
