-- The persons who have any of some :cases.
SELECT DISTINCT person_id FROM :cases AS scored ORDER BY person_id
