-- The mapped concepts of all conditions and observations, whoever is in scope, so that ids hold across cohorts.
SELECT condition_concept_id AS concept_id FROM cdm.condition_occurrence WHERE condition_concept_id <> 0
UNION
SELECT observation_concept_id FROM cdm.observation WHERE observation_concept_id <> 0
