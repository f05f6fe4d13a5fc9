-- The group's DRUG_EXPOSURE rows.
SELECT
    fact.fact_id AS drug_exposure_id,
    fact.person_id,
    fact.concept_id AS drug_concept_id,
    CAST(fact.start_at AS DATE) AS drug_exposure_start_date,
    fact.start_at AS drug_exposure_start_datetime,
    ending.end_date AS drug_exposure_end_date,
    CASE WHEN NOT ending.end_inferred THEN fact.end_at END AS drug_exposure_end_datetime,
    CASE WHEN NOT ending.end_inferred THEN ending.end_date END AS verbatim_end_date,
    fact.type_concept_id AS drug_type_concept_id,
    fact.refills,
    fact.amount AS quantity,
    fact.days_supply,
    fact.body AS sig,
    fact.visit_occurrence_id,
    fact.visit_detail_id,
    fact.source_value AS drug_source_value,
    fact.source_concept_id AS drug_source_concept_id,
    CASE WHEN fact.is_in_own_domain THEN fact.label END AS route_source_value,
    unit.source_value AS dose_unit_source_value
FROM work.fhir_fact AS fact
JOIN work.fhir_drug_end AS ending ON ending.fact_id = fact.fact_id
LEFT JOIN results.fhir_code_map AS unit ON unit.code_id = fact.unit_code_id AND unit.target = 0
WHERE fact.cdm_table = 'drug_exposure'
