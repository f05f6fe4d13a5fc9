-- The group's facts, one row per drug of a mix and per target of a code, with their dates and table.
-- `cdm_table` is empty where the date or the drug is missing.
WITH prescription AS (
    SELECT row_key, variant, patient_key, start_at, date_precision
    FROM results.fhir_record
    WHERE NOT superseded AND kind = 'fact' AND row_key IN (
        SELECT order_key
        FROM results.fhir_record
        WHERE order_key IS NOT NULL AND start_at IS NULL AND patient_key IN (SELECT patient_key FROM work.fhir_group)
    )
),
linked AS (
    SELECT
        record.record_id, record.item, record.piece, record.row_key, record.variant, subject.person_id,
        record.type_concept_id, record.order_key, record.reason_key, record.reason_code_id, record.end_rule,
        record.amount, record.unit_code_id, record.operator_concept_id, record.value_code_id,
        record.range_low, record.range_high, record.days_supply, record.refills, record.label, record.body,
        visit.visit_occurrence_id, visit.visit_detail_id,
        COALESCE(drug.code_id, record.code_id) AS code_id,
        COALESCE(drug.ingredient, 0) AS ingredient,
        COALESCE(
            record.start_at,
            CAST(subject.birth_date + CAST(record.age_days AS INTEGER) AS TIMESTAMP),
            CASE WHEN record.order_key IS NULL THEN visit.start_at ELSE prescription.start_at END
        ) AS start_at,
        record.end_at,
        visit.end_at AS stay_end_at,
        CASE
            WHEN record.start_at IS NOT NULL THEN record.date_precision
            WHEN record.age_days IS NOT NULL AND subject.birth_date IS NOT NULL THEN 'year'
            WHEN record.order_key IS NOT NULL THEN prescription.date_precision
            ELSE COALESCE(visit.date_precision, 'stay')
        END AS date_precision
    FROM results.fhir_record AS record
    JOIN work.fhir_group AS subject ON subject.patient_key = record.patient_key AND subject.variant = record.variant
    LEFT JOIN work.fhir_visit_link AS visit
        ON visit.person_id = subject.person_id AND visit.encounter_key = record.encounter_key
    LEFT JOIN work.fhir_drug AS drug ON drug.medication_key = record.medication_key AND drug.variant = record.variant
    LEFT JOIN prescription
        ON prescription.row_key = record.order_key AND prescription.variant = record.variant
        AND prescription.patient_key = record.patient_key
    WHERE record.kind = 'fact' AND NOT record.superseded
)
SELECT
    CASE
        WHEN ingredient = 0 AND COALESCE(coded.target, 0) = 0 THEN XOR(row_key, variant)
        ELSE stable_id(
            CAST(XOR(row_key, variant) AS TEXT) || ':' || CAST(ingredient AS TEXT) || ':' || CAST(coded.target AS TEXT)
        )
    END AS fact_id,
    CASE
        WHEN start_at IS NULL OR coded.code_id IS NULL THEN NULL
        WHEN coded.domain_id = 'Measurement' THEN 'measurement'
        -- Only two tables hold a value, and "rash: no" must not become a diagnosis of rash.
        WHEN coded.written_domain_id IN ('Measurement', 'Observation')
            AND (amount IS NOT NULL OR label IS NOT NULL OR value_code_id IS NOT NULL) THEN 'observation'
        WHEN coded.domain_id = 'Condition' THEN 'condition_occurrence'
        WHEN coded.domain_id = 'Drug' THEN 'drug_exposure'
        WHEN coded.domain_id = 'Procedure' THEN 'procedure_occurrence'
        WHEN coded.domain_id = 'Device' THEN 'device_exposure'
        ELSE 'observation'
    END AS cdm_table,
    record_id, item, piece, variant, person_id, visit_occurrence_id, visit_detail_id, type_concept_id,
    linked.code_id, start_at, date_precision,
    CASE
        WHEN date_precision = 'stay' THEN stay_end_at
        WHEN end_at >= start_at THEN end_at
    END AS end_at,
    end_rule, order_key, reason_key, reason_code_id, amount, unit_code_id, operator_concept_id, value_code_id,
    range_low, range_high, days_supply, refills, label, body,
    coded.concept_id, coded.source_concept_id, coded.source_value, coded.value_concept_id,
    coded.written_domain_id = coded.domain_id AS is_in_own_domain,
    coded.written_domain_id IN ('Measurement', 'Observation') AS is_result
FROM linked
LEFT JOIN results.fhir_code_map AS coded ON coded.code_id = linked.code_id
