-- The :notes of the changed patients from :first to :last, each distinct one once.
-- A note has its text only if it must be read: it is new or changed, or the reader or a term in it has changed.
WITH keyed AS (
    SELECT
        n.note_id, n.person_id, n.note_date, n.note_datetime, n.note_text,
        stable_id(
            CAST(n.person_id AS TEXT) || '|' || CAST(n.note_id AS TEXT)
            || '|' || COALESCE(CAST(n.note_date AS TEXT), '')
            || '|' || COALESCE(CAST(CAST(EPOCH(n.note_datetime) * 1000 AS BIGINT) AS TEXT), '')
            || '|' || MD5(n.note_text)
        ) AS note_key
    FROM :notes AS n
    WHERE n.person_id BETWEEN :first AND :last
        AND n.person_id IN (SELECT person_id FROM work.note_person)
        AND LENGTH(n.note_text) BETWEEN 1 AND :max_characters
),
checked AS (
    SELECT
        k.note_key, k.note_id, k.person_id, k.note_date, k.note_datetime,
        CASE WHEN r.reader_id IS DISTINCT FROM :reader_id THEN k.note_text END AS note_text
    FROM keyed AS k
    LEFT JOIN results.note_read AS r ON r.note_key = k.note_key AND r.person_id BETWEEN :first AND :last
)
SELECT note_key, note_id, person_id, note_date, note_datetime, MIN(note_text) AS note_text
FROM checked
GROUP BY note_key, note_id, person_id, note_date, note_datetime
