-- The group's OBSERVATION rows. A coded value that maps to nothing keeps its source concept.
SELECT
    fact.fact_id AS observation_id,
    fact.person_id,
    fact.concept_id AS observation_concept_id,
    CAST(fact.start_at AS DATE) AS observation_date,
    fact.start_at AS observation_datetime,
    fact.type_concept_id AS observation_type_concept_id,
    CASE WHEN fact.is_result THEN fact.amount END AS value_as_number,
    COALESCE(answer.value_concept_id, NULLIF(answer.concept_id, 0), answer.source_concept_id, fact.value_concept_id)
        AS value_as_concept_id,
    -- The table has no operator, and without one a bound would read as a value.
    fact.operator_concept_id AS qualifier_concept_id,
    CASE WHEN fact.amount IS NULL AND fact.is_result THEN fact.label END AS value_as_string,
    CASE WHEN fact.is_result THEN unit.concept_id END AS unit_concept_id,
    fact.visit_occurrence_id,
    fact.visit_detail_id,
    fact.source_value AS observation_source_value,
    fact.source_concept_id AS observation_source_concept_id,
    CASE WHEN fact.is_result THEN unit.source_value END AS unit_source_value,
    CASE WHEN fact.is_result THEN COALESCE(fact.label, answer.source_value) END AS value_source_value
FROM work.fhir_fact AS fact
LEFT JOIN results.fhir_code_map AS unit ON unit.code_id = fact.unit_code_id AND unit.target = 0
LEFT JOIN results.fhir_code_map AS answer ON answer.code_id = fact.value_code_id AND answer.target = 0
WHERE fact.cdm_table = 'observation'
