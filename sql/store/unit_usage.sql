-- How many numeric results each concept has in each unit.
SELECT domain, concept_id, unit_id, count(*) AS results
FROM work.store_fact
WHERE value IS NOT NULL
GROUP BY domain, concept_id, unit_id
