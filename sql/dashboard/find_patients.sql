-- The patients with exactly this FHIR id, source value or person id.
SELECT person_id FROM cdm.person WHERE person_source_value = :number OR person_id = :person
UNION
SELECT person_id FROM results.fhir_person WHERE patient_id = :number
ORDER BY person_id
LIMIT :most
