-- How many persons there are, and how many have each flaw.
SELECT
    'person' AS domain,
    count(*) AS records,
    count(*) FILTER (WHERE s.birth_date IS NULL) AS birth_missing,
    count(*) FILTER (WHERE COALESCE(s.gender_concept_id, 0) = 0) AS sex_missing,
    count(*) FILTER (WHERE days_between(s.birth_date, LEAST(o.end_date, s.death_date)) > 120 * 366) AS too_old
FROM work.subject AS s
LEFT JOIN (SELECT person_id, max(end_date) AS end_date FROM work.period GROUP BY person_id) AS o
    ON o.person_id = s.person_id
WHERE NOT :in_cohort OR s.person_id IN (SELECT person_id FROM work.store_entry)
