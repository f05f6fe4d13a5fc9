-- The group's VISIT_DETAIL rows: encounters that are part of another.
SELECT
    encounter_id AS visit_detail_id,
    person_id,
    concept_id AS visit_detail_concept_id,
    CAST(start_at AS DATE) AS visit_detail_start_date,
    start_at AS visit_detail_start_datetime,
    CAST(end_at AS DATE) AS visit_detail_end_date,
    end_at AS visit_detail_end_datetime,
    type_concept_id AS visit_detail_type_concept_id,
    label AS visit_detail_source_value,
    origin AS admitted_from_source_value,
    detail AS discharged_to_source_value,
    CASE WHEN depth > 1 THEN parent_id END AS parent_visit_detail_id,
    visit_id AS visit_occurrence_id
FROM work.fhir_visit
WHERE depth > 0
