-- The keys of one share of the persons in scope, each with what dates depend on.
SELECT
    subject.patient_key,
    subject.variant,
    subject.person_id,
    CAST(person.born_at AS DATE) AS birth_date,
    CAST(person.died_at AS DATE) AS death_date
FROM work.fhir_subject AS subject
JOIN work.fhir_person AS person ON person.person_id = subject.person_id
WHERE subject.person_id % :groups = :group
