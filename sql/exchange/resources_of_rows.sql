-- The FHIR resource behind each of some persons' CDM :rows. A contained resource gives its container.
WITH staged AS (
    SELECT
        patient.person_id, record.record_id, record.item, record.piece, record.kind, record.record_type,
        record.resource_id, record.medication_key, record.detail, XOR(record.row_key, record.variant) AS row_id
    FROM results.fhir_person AS patient
    JOIN results.fhir_record AS record ON record.patient_key = patient.patient_key AND record.variant = patient.variant
    WHERE patient.person_id IN :persons AND NOT record.superseded AND record.kind IN ('person', 'fact', 'note')
),
-- The further drugs of a mix, and further targets of a code, have ids as in fhir/resolve/facts.
further AS (
    SELECT ingredient, target
    FROM (VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9), (10), (11)) AS mix (ingredient)
    CROSS JOIN (SELECT DISTINCT target FROM results.fhir_code_map) AS mapped
    WHERE ingredient + target > 0
),
placed AS (
    SELECT person_id, record_id, row_id FROM staged
    UNION ALL
    SELECT
        person_id, record_id,
        stable_id(CAST(row_id AS TEXT) || ':' || CAST(ingredient AS TEXT) || ':' || CAST(target AS TEXT))
    FROM staged
    JOIN further ON ingredient = 0 OR medication_key IS NOT NULL
    WHERE kind = 'fact'
)
SELECT
    placed.person_id, placed.row_id, head.record_type || '/' || head.resource_id AS reference,
    CASE WHEN head.kind = 'person' THEN head.detail END AS traits
FROM placed
JOIN staged AS head ON head.record_id = placed.record_id AND head.item = 0 AND head.piece = 0
WHERE placed.row_id IN :rows
