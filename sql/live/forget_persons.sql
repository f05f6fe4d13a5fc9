-- Removes some patients' rows from one table.
DELETE FROM :table WHERE person_id IN :persons
