-- Every clinical fact in one shape, as recorded, without the observations that Sequela wrote.
-- `last_day` is its end date if that is usable, else the end of its supply, else its first day.
WITH facts AS (
    SELECT
        'measurement' AS domain, 'measurement' AS source_table, measurement_id AS source_id, person_id,
        measurement_concept_id AS standard_id, measurement_source_concept_id AS source_concept_id,
        measurement_source_value AS source_value, measurement_type_concept_id AS type_concept_id,
        measurement_date AS start_date, measurement_datetime AS start_datetime,
        CAST(NULL AS DATE) AS end_date, CAST(NULL AS BIGINT) AS days_supply, visit_occurrence_id,
        value_as_number, value_as_concept_id, operator_concept_id, unit_concept_id, unit_source_value,
        range_low, range_high
    FROM cdm.measurement
    UNION ALL
    SELECT
        'observation', 'observation', observation_id, person_id,
        observation_concept_id, observation_source_concept_id,
        observation_source_value, observation_type_concept_id,
        observation_date, observation_datetime, NULL, NULL, visit_occurrence_id,
        value_as_number, value_as_concept_id, NULL, unit_concept_id, unit_source_value, NULL, NULL
    FROM cdm.observation
    WHERE coalesce(observation_source_value, '') NOT IN :our_markers
    UNION ALL
    SELECT
        'condition', 'condition_occurrence', condition_occurrence_id, person_id,
        condition_concept_id, condition_source_concept_id,
        condition_source_value, condition_type_concept_id,
        condition_start_date, condition_start_datetime,
        coalesce(condition_end_date, CAST(condition_end_datetime AS DATE)), NULL, visit_occurrence_id,
        NULL, NULL, NULL, NULL, NULL, NULL, NULL
    FROM cdm.condition_occurrence
    UNION ALL
    SELECT
        'drug', 'drug_exposure', drug_exposure_id, person_id,
        drug_concept_id, drug_source_concept_id,
        drug_source_value, drug_type_concept_id,
        drug_exposure_start_date, drug_exposure_start_datetime,
        coalesce(drug_exposure_end_date, CAST(drug_exposure_end_datetime AS DATE), verbatim_end_date),
        days_supply, visit_occurrence_id,
        NULL, NULL, NULL, NULL, NULL, NULL, NULL
    FROM cdm.drug_exposure
    UNION ALL
    SELECT
        'procedure', 'procedure_occurrence', procedure_occurrence_id, person_id,
        procedure_concept_id, procedure_source_concept_id,
        procedure_source_value, procedure_type_concept_id,
        procedure_date, procedure_datetime, procedure_end_date, NULL, visit_occurrence_id,
        NULL, NULL, NULL, NULL, NULL, NULL, NULL
    FROM cdm.procedure_occurrence
    UNION ALL
    SELECT
        'device', 'device_exposure', device_exposure_id, person_id,
        device_concept_id, device_source_concept_id,
        device_source_value, device_type_concept_id,
        device_exposure_start_date, device_exposure_start_datetime, device_exposure_end_date, NULL,
        visit_occurrence_id,
        NULL, NULL, NULL, NULL, NULL, NULL, NULL
    FROM cdm.device_exposure
    UNION ALL
    SELECT DISTINCT
        CASE WHEN mention.domain = 'Drug' THEN 'drug_mention' ELSE 'mention' END, 'note', note.note_id,
        note.person_id, mention.concept_id, CAST(NULL AS BIGINT), CAST(NULL AS TEXT), :nlp_type,
        note.note_date, note.note_datetime, CAST(NULL AS DATE), CAST(NULL AS BIGINT), note.visit_occurrence_id,
        CAST(NULL AS DOUBLE), CAST(NULL AS BIGINT), CAST(NULL AS BIGINT), CAST(NULL AS BIGINT),
        CAST(NULL AS TEXT), CAST(NULL AS DOUBLE), CAST(NULL AS DOUBLE)
    FROM results.mention AS mention
    JOIN cdm.note AS note ON note.note_id = mention.note_id AND note.person_id = mention.person_id
    WHERE mention.affirmed
)
SELECT
    domain, source_table, source_id, person_id,
    coalesce(
        nullif(standard_id, 0),
        nullif(source_concept_id, 0),
        local_concept_id(domain || '_source_value', nullif(trim(source_value), ''))
    ) AS concept_id,
    coalesce(standard_id, 0) <> 0 AND standard_id < :first_local_id AS mapped,
    nullif(source_concept_id, 0) AS source_concept_id,
    source_value,
    type_concept_id,
    first_day AS start_date,
    CASE
        WHEN end_date >= first_day THEN end_date
        WHEN days_supply BETWEEN 1 AND :longest_supply THEN first_day + CAST(days_supply - 1 AS INTEGER)
        ELSE first_day
    END AS last_day,
    start_datetime, end_date, visit_occurrence_id, value_as_number,
    nullif(value_as_concept_id, 0) AS value_as_concept_id,
    nullif(operator_concept_id, 0) AS operator_concept_id,
    unit_concept_id, unit_source_value, range_low, range_high
FROM (SELECT *, coalesce(start_date, CAST(start_datetime AS DATE)) AS first_day FROM facts) AS dated
