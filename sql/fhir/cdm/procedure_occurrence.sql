-- The group's PROCEDURE_OCCURRENCE rows.
SELECT
    fact_id AS procedure_occurrence_id,
    person_id,
    concept_id AS procedure_concept_id,
    CAST(start_at AS DATE) AS procedure_date,
    start_at AS procedure_datetime,
    CAST(end_at AS DATE) AS procedure_end_date,
    end_at AS procedure_end_datetime,
    type_concept_id AS procedure_type_concept_id,
    visit_occurrence_id,
    visit_detail_id,
    source_value AS procedure_source_value,
    source_concept_id AS procedure_source_concept_id
FROM work.fhir_fact
WHERE cdm_table = 'procedure_occurrence'
