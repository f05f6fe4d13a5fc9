-- The group's NOTE rows, encoded in UTF-8.
SELECT
    note.note_id,
    note.person_id,
    CAST(note.start_at AS DATE) AS note_date,
    note.start_at AS note_datetime,
    record.type_concept_id AS note_type_concept_id,
    COALESCE(coded.concept_id, 0) AS note_class_concept_id,
    record.label AS note_title,
    record.body AS note_text,
    32678 AS encoding_concept_id,
    0 AS language_concept_id,
    note.visit_occurrence_id,
    note.visit_detail_id,
    coded.source_value AS note_source_value
FROM work.fhir_note AS note
JOIN results.fhir_record AS record ON record.record_id = note.record_id AND record.item = note.item
LEFT JOIN results.fhir_code_map AS coded ON coded.code_id = record.code_id AND coded.target = 0
WHERE record.kind = 'note' AND NOT note.is_copy AND note.start_at IS NOT NULL
