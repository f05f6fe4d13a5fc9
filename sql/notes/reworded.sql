-- The notes that have been read, and match the pattern of some changed terms.
SELECT DISTINCT n.note_id, n.person_id
FROM results.note_read AS r
JOIN cdm.note AS n ON n.note_id = r.note_id AND n.person_id = r.person_id
WHERE REGEXP_MATCHES(LOWER(n.note_text), CAST(:changed_words AS TEXT))
