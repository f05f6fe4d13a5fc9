-- Removes what the results schema holds about the stale persons' rows.
DELETE FROM results.fact_detail WHERE person_id IN (SELECT person_id FROM work.fhir_stale);

DELETE FROM results.fhir_person WHERE person_id IN (SELECT person_id FROM work.fhir_stale);
