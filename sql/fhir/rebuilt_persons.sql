-- The persons whose CDM rows the load replaced, added or removed.
SELECT person_id FROM work.fhir_stale
UNION
SELECT person_id FROM work.fhir_person
ORDER BY person_id
