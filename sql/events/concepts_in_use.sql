-- Every concept that a person, visit or event refers to, with the domain of the events coded by it.
WITH used AS (
    SELECT concept_id, domain FROM work.coding
    UNION ALL SELECT DISTINCT value_as_concept_id, CAST(NULL AS TEXT) FROM work.event
    UNION ALL SELECT DISTINCT indication_concept_id, 'condition' FROM work.event
    UNION ALL SELECT DISTINCT visit_concept_id, 'visit' FROM work.visit
    UNION ALL SELECT DISTINCT gender_concept_id, 'gender' FROM work.subject
    UNION ALL SELECT DISTINCT race_concept_id, 'race' FROM work.subject
    UNION ALL SELECT DISTINCT ethnicity_concept_id, 'ethnicity' FROM work.subject
)
SELECT
    concept_id,
    min(CASE domain WHEN 'mention' THEN 'condition' WHEN 'drug_mention' THEN 'drug' ELSE domain END) AS domain
FROM used
WHERE concept_id <> 0
GROUP BY concept_id
