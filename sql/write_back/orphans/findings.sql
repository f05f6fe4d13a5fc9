-- The written observations whose person, visit, exposure or evidence is no longer in the CDM, and those
-- that lost a part of their own (the row itself, its note or its links) when a table was emptied.
WITH written AS (
    SELECT row_id AS observation_id FROM results.written_row WHERE schema_name = :schema AND table_name = 'observation'
),
ours AS (
    SELECT observation_id, person_id, visit_occurrence_id
    FROM :observation AS observation
    WHERE observation_id IN (SELECT observation_id FROM written)
),
whole AS (
    SELECT ours.observation_id
    FROM ours
    JOIN :fact_relationship AS link ON link.domain_concept_id_1 = 27 AND link.fact_id_1 = ours.observation_id
    JOIN :note AS note ON note.note_id = link.fact_id_2
    WHERE link.relationship_concept_id = 44818890  -- "Finding asso with"
),
needed AS (
    SELECT observation_id, person_id, 0 AS domain_id, person_id AS fact_id FROM ours
    UNION ALL
    SELECT observation_id, person_id, 8, visit_occurrence_id FROM ours WHERE visit_occurrence_id IS NOT NULL
    UNION ALL
    -- "Has causative agent", "Has asso finding"
    SELECT ours.observation_id, ours.person_id, link.domain_concept_id_2, link.fact_id_2
    FROM ours
    JOIN :fact_relationship AS link ON link.domain_concept_id_1 = 27 AND link.fact_id_1 = ours.observation_id
    WHERE link.relationship_concept_id IN (44818768, 44818770)
),
present AS (
    SELECT 0 AS domain_id, person_id AS fact_id, person_id FROM cdm.person
    UNION ALL SELECT 8, visit_occurrence_id, person_id FROM cdm.visit_occurrence
    UNION ALL SELECT 13, drug_exposure_id, person_id FROM cdm.drug_exposure
    UNION ALL SELECT 19, condition_occurrence_id, person_id FROM cdm.condition_occurrence
    UNION ALL SELECT 21, measurement_id, person_id FROM cdm.measurement
    UNION ALL SELECT 27, observation_id, person_id FROM cdm.observation
    UNION ALL SELECT 5085, note_id, person_id FROM cdm.note
)
SELECT observation_id
FROM written
WHERE NOT EXISTS (SELECT 1 FROM whole WHERE whole.observation_id = written.observation_id)
UNION
SELECT observation_id
FROM needed
WHERE NOT EXISTS (
    SELECT 1 FROM present
    WHERE present.domain_id = needed.domain_id AND present.fact_id = needed.fact_id AND present.person_id = needed.person_id
)
