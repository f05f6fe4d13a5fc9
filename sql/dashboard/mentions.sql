-- The mentions in some of one patient's notes, in the order of the text.
SELECT
    note_id, concept_name, domain, lexical_variant, start_offset, end_offset,
    negated, historical, hypothetical, other_person, allergy, copied_forward
FROM results.mention
WHERE person_id = :person AND note_id IN :note_ids
ORDER BY note_id, start_offset, end_offset DESC, concept_id
