-- The group's DEATH rows.
SELECT person_id, CAST(died_at AS DATE) AS death_date, died_at AS death_datetime, 32817 AS death_type_concept_id
FROM work.fhir_person
WHERE died_at IS NOT NULL AND person_id IN (SELECT person_id FROM work.fhir_group)
