-- Each person in the cohort, and whether PERSON knows them.
SELECT member.person_id, member.person_id IN (SELECT person_id FROM cdm.person WHERE person_id IS NOT NULL) AS is_known
FROM (SELECT DISTINCT person_id FROM work.cohort) AS member
