-- How many of the cohort's persons the CDM does not have.
SELECT count(DISTINCT e.person_id)
FROM work.store_entry AS e
WHERE NOT EXISTS (SELECT 1 FROM work.subject AS s WHERE s.person_id = e.person_id)
