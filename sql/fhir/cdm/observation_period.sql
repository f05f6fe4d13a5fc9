-- The group's OBSERVATION_PERIOD rows: one a person, typed as the product of an algorithm.
SELECT
    person_id AS observation_period_id,
    person_id,
    start_date AS observation_period_start_date,
    end_date AS observation_period_end_date,
    32882 AS period_type_concept_id
FROM work.fhir_period
