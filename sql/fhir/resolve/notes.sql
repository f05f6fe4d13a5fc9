-- The group's notes, without their text. A text repeated on one day or in one visit is a copy, and the
-- DocumentReference is the original.
WITH note AS (
    SELECT
        XOR(record.row_key, record.variant) AS note_id, record.record_id, record.item, subject.person_id,
        visit.visit_occurrence_id, visit.visit_detail_id,
        COALESCE(record.start_at, visit.start_at) AS start_at,
        CASE WHEN record.start_at IS NULL THEN 'stay' ELSE record.date_precision END AS date_precision,
        record.text_key,
        record.record_type LIKE 'DiagnosticReport%' AS is_report
    FROM results.fhir_record AS record
    JOIN work.fhir_group AS subject ON subject.patient_key = record.patient_key AND subject.variant = record.variant
    LEFT JOIN work.fhir_visit_link AS visit
        ON visit.person_id = subject.person_id AND visit.encounter_key = record.encounter_key
    WHERE record.kind = 'note' AND NOT record.superseded
),
ranked AS (
    SELECT
        *,
        ROW_NUMBER() OVER (
            PARTITION BY person_id, text_key, CAST(start_at AS DATE) ORDER BY is_report, note_id
        ) AS standing_on_day,
        BOOL_AND(is_report) OVER (PARTITION BY person_id, text_key, visit_occurrence_id) AS is_only_in_reports
    FROM note
)
SELECT
    note_id, record_id, item, person_id, visit_occurrence_id, visit_detail_id, start_at, date_precision,
    standing_on_day > 1 OR (is_report AND visit_occurrence_id IS NOT NULL AND NOT is_only_in_reports) AS is_copy
FROM ranked
