-- One patient, for a query that takes a table of persons.
SELECT CAST(:person AS BIGINT) AS person_id
