-- The mentions just found, with the verdict on each.
SELECT
    f.mention_id, f.note_id, f.note_key, f.person_id, f.concept_id, f.concept_name, f.domain,
    f.lexical_variant, f.start_offset, f.end_offset, f.section,
    f.negated, f.historical, f.hypothetical, f.other_person, f.allergy,
    COALESCE(c.copied_forward, FALSE) AS copied_forward,
    NOT (
        f.negated OR f.historical OR f.hypothetical OR f.other_person OR f.allergy OR COALESCE(c.copied_forward, FALSE)
    ) AS affirmed,
    f.sentence_id, f.sentence_words, f.detailed, f.passage_id, f.passage_words, f.listed
FROM work.found_mention AS f
LEFT JOIN work.copied_mention AS c ON c.mention_id = f.mention_id
