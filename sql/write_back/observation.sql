-- One "adverse reaction to drug" per finding. Text is cut to the standard's widths; the note has it whole.
SELECT
    observation_id,
    person_id,
    :adverse_reaction AS observation_concept_id,
    event_date AS observation_date,
    CAST(event_date AS TIMESTAMP) AS observation_datetime,
    :algorithm_type AS observation_type_concept_id,
    probability AS value_as_number,
    left(reaction_name, 60) AS value_as_string,
    reaction_concept_id AS value_as_concept_id,
    visit_occurrence_id,
    :marker AS observation_source_value,
    :adverse_reaction AS observation_source_concept_id,
    left(drug_name, 50) AS qualifier_source_value,
    left(reaction_name, 50) AS value_source_value,
    evidence_id AS observation_event_id,
    evidence_field_id AS obs_event_field_concept_id
FROM work.finding
