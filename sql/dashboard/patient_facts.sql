-- One patient's drugs, diagnoses, procedures, stays, notes and daily mean lab results that touch a stretch of days.
WITH results_by_day AS (
    SELECT
        measurement_concept_id AS concept_id,
        measurement_source_concept_id AS source_concept_id,
        measurement_source_value AS source_value,
        coalesce(measurement_date, CAST(measurement_datetime AS DATE)) AS day,
        unit_concept_id,
        unit_source_value,
        min(measurement_id) AS record_id,
        rounded(avg(value_as_number), 6) AS value,
        min(range_low) AS range_low,
        max(range_high) AS range_high
    FROM cdm.measurement
    WHERE person_id = :person AND abs(value_as_number) < 1e100
    GROUP BY 1, 2, 3, 4, 5, 6
),
facts AS (
    SELECT
        'measurement' AS kind, record_id, concept_id, source_concept_id, source_value, day AS start_date, day AS end_date,
        value, unit_concept_id, unit_source_value AS unit, range_low, range_high
    FROM results_by_day
    UNION ALL
    SELECT
        'drug', drug_exposure_id, drug_concept_id, drug_source_concept_id, drug_source_value,
        coalesce(drug_exposure_start_date, CAST(drug_exposure_start_datetime AS DATE)),
        coalesce(
            drug_exposure_end_date, CAST(drug_exposure_end_datetime AS DATE), verbatim_end_date,
            CASE WHEN days_supply BETWEEN 1 AND :longest_supply
                THEN drug_exposure_start_date + CAST(days_supply - 1 AS INTEGER)
            END
        ),
        NULL, NULL, NULL, NULL, NULL
    FROM cdm.drug_exposure
    WHERE person_id = :person
    UNION ALL
    SELECT
        'condition', condition_occurrence_id, condition_concept_id, condition_source_concept_id, condition_source_value,
        coalesce(condition_start_date, CAST(condition_start_datetime AS DATE)), condition_end_date,
        NULL, NULL, NULL, NULL, NULL
    FROM cdm.condition_occurrence
    WHERE person_id = :person
    UNION ALL
    SELECT
        'procedure', procedure_occurrence_id, procedure_concept_id, procedure_source_concept_id, procedure_source_value,
        coalesce(procedure_date, CAST(procedure_datetime AS DATE)), procedure_end_date,
        NULL, NULL, NULL, NULL, NULL
    FROM cdm.procedure_occurrence
    WHERE person_id = :person
    UNION ALL
    SELECT
        'stay', visit_occurrence_id, visit_concept_id, NULL, NULL, visit_start_date, visit_end_date,
        NULL, NULL, NULL, NULL, NULL
    FROM cdm.visit_occurrence
    WHERE person_id = :person AND (
        visit_concept_id IN :inpatient_visits
        OR (visit_end_date >= visit_start_date + 2 AND NOT coalesce(visit_concept_id, 0) IN :outpatient_visits)
    )
    UNION ALL
    SELECT 'note', note_id, NULL, NULL, NULL, note_date, note_date, NULL, NULL, NULL, NULL, NULL FROM :notes AS note
)
SELECT
    kind, record_id,
    coalesce(
        nullif(concept_id, 0), nullif(source_concept_id, 0),
        local_concept_id(kind || '_source_value', nullif(trim(source_value), ''))
    ) AS concept_id,
    source_value, start_date,
    greatest(start_date, coalesce(end_date, start_date)) AS end_date, value, unit_concept_id, unit, range_low, range_high
FROM facts
WHERE start_date <= :last_day AND (start_date >= :first_day OR end_date >= :first_day)
ORDER BY start_date, record_id
