-- Whether a table has rows under any of the staged person ids.
SELECT EXISTS (SELECT 1 FROM :target WHERE person_id IN (SELECT person_id FROM work.staged)) AS has_rows
