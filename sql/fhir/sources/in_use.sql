-- One patient of each source that patients came from, the largest source first.
WITH source AS (
    SELECT MIN(person_id) AS person_id, COUNT(*) AS persons FROM results.fhir_person GROUP BY source_name, variant
)
SELECT person.source_name, person.patient_id, person.patient_key
FROM source
JOIN results.fhir_person AS person ON person.person_id = source.person_id
ORDER BY source.persons DESC, source.person_id
