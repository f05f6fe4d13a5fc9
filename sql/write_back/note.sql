-- One note per finding, which explains its observation.
SELECT
    note_id,
    person_id,
    event_date AS note_date,
    CAST(event_date AS TIMESTAMP) AS note_datetime,
    :algorithm_type AS note_type_concept_id,
    0 AS note_class_concept_id,
    left('Probable adverse reaction: ' || reaction_name || ' from ' || drug_name, 250) AS note_title,
    explanation
        || CASE WHEN drug_exposure_id IS NULL THEN ' The exposure is not linked, as no id names its row alone.' ELSE '' END
        || CASE WHEN evidence_id IS NULL THEN ' The reaction is not linked, as no id names its row alone.' ELSE '' END
        || ' Computed by Sequela, research software; no clinician has confirmed it.' AS note_text,
    :utf8 AS encoding_concept_id,
    :english AS language_concept_id,
    visit_occurrence_id,
    :marker AS note_source_value,
    observation_id AS note_event_id,
    1147165 AS note_event_field_concept_id
FROM work.finding
