-- Some patients' rows of one table.
SELECT * FROM :table WHERE person_id IN (SELECT person_id FROM work.chosen_person)
