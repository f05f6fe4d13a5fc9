-- One row: how many notes are accounted for, and how many mentions there are of each kind.
SELECT
    (SELECT COUNT(*) FROM results.note_read) AS notes,
    (SELECT COUNT(*) FROM cdm.note) - (SELECT COUNT(*) FROM results.note_read) AS notes_skipped,
    COUNT(*) AS mentions,
    COUNT(*) FILTER (WHERE affirmed) AS affirmed,
    COUNT(*) FILTER (WHERE negated) AS negated,
    COUNT(*) FILTER (WHERE historical) AS historical,
    COUNT(*) FILTER (WHERE hypothetical) AS hypothetical,
    COUNT(*) FILTER (WHERE other_person) AS other_person,
    COUNT(*) FILTER (WHERE allergy) AS allergy,
    COUNT(*) FILTER (WHERE copied_forward) AS copied_forward
FROM results.mention
