-- Mentions in the form of the NOTE_NLP table.
SELECT
    m.mention_id AS note_nlp_id,
    m.note_id,
    CAST(NULL AS BIGINT) AS section_concept_id,
    CAST(NULL AS TEXT) AS snippet,
    CAST(m.start_offset AS TEXT) AS "offset",
    LEFT(m.lexical_variant, 250) AS lexical_variant,
    m.concept_id AS note_nlp_concept_id,
    CAST(NULL AS BIGINT) AS note_nlp_source_concept_id,
    r.nlp_system,
    r.nlp_date,
    CAST(NULL AS TIMESTAMP) AS nlp_datetime,
    CASE WHEN m.negated OR m.hypothetical OR m.other_person OR m.allergy THEN 'N' ELSE 'Y' END AS term_exists,
    CASE WHEN m.historical OR m.copied_forward THEN 'past' ELSE 'present' END AS term_temporal,
    'negated=' || CAST(m.negated AS TEXT)
        || ';historical=' || CAST(m.historical AS TEXT)
        || ';hypothetical=' || CAST(m.hypothetical AS TEXT)
        || ';other_person=' || CAST(m.other_person AS TEXT)
        || ';allergy=' || CAST(m.allergy AS TEXT)
        || ';copied_forward=' || CAST(m.copied_forward AS TEXT)
        || COALESCE(';section=' || m.section, '') AS term_modifiers
FROM results.mention AS m
JOIN results.note_read AS r ON r.note_key = m.note_key
