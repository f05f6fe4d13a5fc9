-- Removes some patients' rows from one table.
DELETE FROM :table WHERE person_id IN (SELECT person_id FROM work.chosen_person)
