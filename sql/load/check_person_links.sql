-- One row: how many of a table's rows belong to no person.
-- With NOT EXISTS, DuckDB would read every column of a :target that is a query, the notes' text included.
SELECT count(*) AS absent_person
FROM :target AS fact
LEFT JOIN cdm.person ON person.person_id = fact.person_id
WHERE person.person_id IS NULL
