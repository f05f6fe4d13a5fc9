-- The rows that the cases rest on, where the id names one row alone and that row is the patient's.
-- A link holds no person, so an id that several rows share could point at another patient's.
WITH keyed AS (
    SELECT 'drug_exposure' AS source_table, 13 AS domain_concept_id, 1147094 AS field_concept_id,
        drug_exposure_id AS source_id, person_id
    FROM cdm.drug_exposure WHERE drug_exposure_id IN (SELECT drug_exposure_id FROM work.probable_case)
    UNION ALL
    SELECT 'visit_occurrence', 8, 1147070, visit_occurrence_id, person_id
    FROM cdm.visit_occurrence WHERE visit_occurrence_id IN (SELECT visit_occurrence_id FROM work.probable_case)
    UNION ALL
    SELECT 'condition_occurrence', 19, 1147127, condition_occurrence_id, person_id
    FROM cdm.condition_occurrence WHERE condition_occurrence_id IN (SELECT source_id FROM work.probable_case)
    UNION ALL
    SELECT 'measurement', 21, 1147138, measurement_id, person_id
    FROM cdm.measurement WHERE measurement_id IN (SELECT source_id FROM work.probable_case)
    UNION ALL
    SELECT 'observation', 27, 1147165, observation_id, person_id
    FROM cdm.observation WHERE observation_id IN (SELECT source_id FROM work.probable_case)
    UNION ALL
    SELECT 'note', 5085, 1147156, note_id, person_id
    FROM cdm.note WHERE note_id IN (SELECT source_id FROM work.probable_case)
)
SELECT source_table, domain_concept_id, field_concept_id, source_id, min(person_id) AS person_id
FROM keyed
GROUP BY source_table, domain_concept_id, field_concept_id, source_id
HAVING count(*) = 1
