-- This load's staged records that are not in the CDM, with their place and the first reason that applies.
WITH judged AS (
    SELECT
        record.part_id,
        record.place_number,
        record.item,
        record.record_type,
        CASE
            WHEN record.variant < 0
                THEN 'names a patient id that several sources use; load it in one folder with its Patient'
            WHEN record.superseded AND ranked.is_repeat THEN 'repeats another record'
            WHEN record.superseded AND ranked.is_deleted THEN 'has been deleted'
            WHEN record.superseded THEN 'is replaced by another version'
            WHEN record.kind = 'deleted' AND ranked.record_id IS NULL
                THEN 'waits for the resource that it deletes, which is not loaded from the same source'
            WHEN record.exclusion IS NOT NULL THEN record.exclusion
            WHEN record.kind = 'person' AND subject.person_id IS NULL
                THEN 'has the id of a person who was loaded from OMOP'
            WHEN record.patient_key IS NOT NULL AND subject.person_id IS NULL
                THEN 'waits for its Patient, which is not loaded from the same source'
            ELSE problem.reason
        END AS reason
    FROM results.fhir_record AS record
    LEFT JOIN work.fhir_ranked AS ranked ON ranked.record_id = record.record_id
    LEFT JOIN work.fhir_subject AS subject
        ON subject.patient_key = record.patient_key AND subject.variant = record.variant
    LEFT JOIN work.fhir_problem AS problem ON problem.record_id = record.record_id AND problem.item = record.item
    WHERE record.load_id = :load_id AND record.piece = 0
)
SELECT
    :run_id AS run_id,
    part.source,
    judged.record_type,
    part.place || ' ' || CAST(judged.place_number AS TEXT)
        || CASE WHEN judged.item > 0 THEN ', contained ' || CAST(judged.item AS TEXT) ELSE '' END AS place,
    judged.reason
FROM judged
JOIN results.fhir_part AS part ON part.part_id = judged.part_id
WHERE judged.reason IS NOT NULL
