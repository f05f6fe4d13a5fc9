-- The persons who have a value in one column of PERSON.
SELECT DISTINCT person_id FROM cdm.person WHERE :column = :value
