-- The group's VISIT_OCCURRENCE rows.
SELECT
    visit_occurrence_id,
    person_id,
    visit_concept_id,
    CAST(start_at AS DATE) AS visit_start_date,
    start_at AS visit_start_datetime,
    visit_end_date,
    end_at AS visit_end_datetime,
    type_concept_id AS visit_type_concept_id,
    label AS visit_source_value,
    origin AS admitted_from_source_value,
    detail AS discharged_to_source_value
FROM work.fhir_stay
