-- Some patients' rows of one table.
SELECT * FROM :table WHERE person_id IN :persons
