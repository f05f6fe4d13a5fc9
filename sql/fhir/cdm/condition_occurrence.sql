-- The group's CONDITION_OCCURRENCE rows.
SELECT
    fact_id AS condition_occurrence_id,
    person_id,
    concept_id AS condition_concept_id,
    CAST(start_at AS DATE) AS condition_start_date,
    start_at AS condition_start_datetime,
    CAST(end_at AS DATE) AS condition_end_date,
    end_at AS condition_end_datetime,
    type_concept_id AS condition_type_concept_id,
    visit_occurrence_id,
    visit_detail_id,
    source_value AS condition_source_value,
    source_concept_id AS condition_source_concept_id,
    CASE WHEN is_in_own_domain THEN label END AS condition_status_source_value
FROM work.fhir_fact
WHERE cdm_table = 'condition_occurrence'
