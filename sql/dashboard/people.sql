-- Who some patients are. Their number is the one that the hospital knows them by, where that is kept.
SELECT
    person.person_id,
    min(person.gender_concept_id) AS gender_concept_id,
    min(person.year_of_birth) AS year_of_birth,
    coalesce(
        min(known.patient_id), min(nullif(person.person_source_value, '')), CAST(person.person_id AS TEXT)
    ) AS number
FROM cdm.person AS person
LEFT JOIN results.fhir_person AS known ON known.person_id = person.person_id AND known.person_id IN :persons
WHERE person.person_id IN :persons
GROUP BY person.person_id
