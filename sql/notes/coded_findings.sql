-- The concepts of the coded conditions and observations. An unmapped condition goes by its source concept.
SELECT condition_concept_id AS concept_id FROM cdm.condition_occurrence
UNION
SELECT condition_source_concept_id FROM cdm.condition_occurrence WHERE COALESCE(condition_concept_id, 0) = 0
UNION
SELECT observation_concept_id FROM cdm.observation
