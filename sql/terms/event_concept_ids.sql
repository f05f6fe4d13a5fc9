-- The concepts that events of some domains use.
SELECT DISTINCT concept_id
FROM work.event
WHERE domain IN :domains
