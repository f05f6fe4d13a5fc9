-- Each way that a condition or observation is coded, whoever is in scope, so that ids hold across cohorts.
SELECT
    'condition' AS domain, condition_concept_id AS standard_id, condition_source_concept_id AS source_concept_id,
    CASE WHEN COALESCE(condition_concept_id, 0) = 0 THEN condition_source_value END AS source_value
FROM cdm.condition_occurrence
UNION
SELECT
    'observation', observation_concept_id, observation_source_concept_id,
    CASE WHEN COALESCE(observation_concept_id, 0) = 0 THEN observation_source_value END
FROM cdm.observation
