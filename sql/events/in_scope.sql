-- The recorded facts of the persons in scope.
SELECT * FROM :recorded AS fact WHERE person_id IN (SELECT person_id FROM work.scope)
