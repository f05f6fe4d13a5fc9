-- The standing patients in scope, except any whose id a person from another kind of input already has.
WITH patient AS (
    SELECT
        XOR(row_key, variant) AS person_id, patient_key, variant, record_id, item, resource_id, origin, concept_id,
        label, start_at AS born_at, date_precision, end_at AS died_at, race_concept_id, ethnicity_concept_id
    FROM results.fhir_record
    WHERE kind = 'person' AND NOT superseded AND variant >= 0
        AND patient_key IN (SELECT patient_key FROM work.fhir_scope)
)
SELECT *
FROM patient
WHERE NOT EXISTS (SELECT 1 FROM cdm.person AS person WHERE person.person_id = patient.person_id)
