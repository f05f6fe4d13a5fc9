-- One note per label, which says what its observation is.
SELECT
    :notes_below - position AS note_id,
    person_id,
    start_date AS note_date,
    CAST(start_date AS TIMESTAMP) AS note_datetime,
    :algorithm_type AS note_type_concept_id,
    0 AS note_class_concept_id,
    left(:output_name || ', from the study ' || :study, 250) AS note_title,
    :output_name || ': ' || coalesce(value_as_string, CAST(CAST(value_as_number AS DECIMAL(38, 4)) AS TEXT))
        || '. ' || :explanation AS note_text,
    :utf8 AS encoding_concept_id,
    :english AS language_concept_id,
    visit_occurrence_id,
    :marker AS note_source_value,
    :observations_below - position AS note_event_id,
    1147165 AS note_event_field_concept_id
FROM work.placed_label
