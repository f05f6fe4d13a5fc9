-- One row: how many of a table's rows belong to no person.
SELECT count(*) AS absent_person
FROM :target AS fact
WHERE NOT EXISTS (SELECT 1 FROM cdm.person WHERE person.person_id = fact.person_id)
