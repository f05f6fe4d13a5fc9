-- One observation per label. No standard concept stands for a cluster or a model's score, so the concept is 0.
SELECT
    :observations_below - position AS observation_id,
    person_id,
    0 AS observation_concept_id,
    start_date AS observation_date,
    CAST(start_date AS TIMESTAMP) AS observation_datetime,
    :algorithm_type AS observation_type_concept_id,
    value_as_number,
    left(value_as_string, 60) AS value_as_string,
    visit_occurrence_id,
    :marker AS observation_source_value,
    0 AS observation_source_concept_id,
    left(:output_name, 50) AS qualifier_source_value,
    left(:study, 50) AS value_source_value
FROM work.placed_label
