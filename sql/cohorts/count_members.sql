-- One row: how many persons the cohort has, and how many of them PERSON lacks.
SELECT count(*) AS persons, count(*) FILTER (WHERE known.person_id IS NULL) AS unknown_persons
FROM (SELECT DISTINCT person_id FROM work.cohort) AS member
LEFT JOIN (SELECT DISTINCT person_id FROM cdm.person) AS known ON known.person_id = member.person_id
