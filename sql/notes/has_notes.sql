-- Whether the CDM has any note.
SELECT COUNT(*) > 0 AS has_notes FROM (SELECT 1 AS one FROM cdm.note LIMIT 1) AS first_note
