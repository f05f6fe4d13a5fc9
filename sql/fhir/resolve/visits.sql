-- The group's encounters, each with the outermost one that it is part of. That one is the OMOP visit.
-- An encounter that is still under way ends with its latest record.
WITH RECURSIVE latest AS (
    SELECT encounter_key, patient_key, variant, MAX(start_at) AS start_at
    FROM results.fhir_record
    WHERE NOT superseded AND patient_key IN (SELECT patient_key FROM work.fhir_group) AND encounter_key IN (
        SELECT row_key
        FROM results.fhir_record
        WHERE type_concept_id = 32220 AND patient_key IN (SELECT patient_key FROM work.fhir_group)
    )
    GROUP BY encounter_key, patient_key, variant
),
encounter AS (
    SELECT
        XOR(record.row_key, record.variant) AS encounter_id, subject.person_id, record.record_id, record.item,
        record.row_key, record.encounter_key AS parent_key, record.concept_id, record.type_concept_id,
        record.label, record.origin, record.detail, record.date_precision, record.start_at,
        COALESCE(record.end_at, GREATEST(record.start_at, latest.start_at)) AS end_at, record.end_at IS NULL AS is_open
    FROM results.fhir_record AS record
    JOIN work.fhir_group AS subject ON subject.patient_key = record.patient_key AND subject.variant = record.variant
    LEFT JOIN latest
        ON latest.encounter_key = record.row_key AND latest.patient_key = record.patient_key
        AND latest.variant = record.variant AND record.type_concept_id = 32220
    WHERE record.kind = 'visit' AND NOT record.superseded
),
linked AS (
    SELECT encounter.*, name.encounter_id AS parent_id
    FROM encounter
    LEFT JOIN work.fhir_encounter_name AS name
        ON name.person_id = encounter.person_id AND name.encounter_key = encounter.parent_key
),
nested AS (
    SELECT encounter_id, encounter_id AS visit_id, 0 AS depth FROM linked WHERE parent_id IS NULL
    UNION ALL
    SELECT linked.encounter_id, nested.visit_id, nested.depth + 1
    FROM nested
    JOIN linked ON linked.parent_id = nested.encounter_id
    WHERE nested.depth < :max_depth
)
SELECT
    linked.*,
    -- Encounters that are part of each other have no outermost one, and each is a visit.
    COALESCE(nested.visit_id, linked.encounter_id) AS visit_id,
    COALESCE(nested.depth, 0) AS depth
FROM linked
LEFT JOIN nested ON nested.encounter_id = linked.encounter_id
