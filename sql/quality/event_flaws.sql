-- For each domain, how many events there are and how many have each flaw.
SELECT
    e.domain,
    count(*) AS records,
    count(*) FILTER (WHERE e.visit_occurrence_id IS NULL) AS visit_missing,
    count(*) FILTER (
        WHERE e.domain = 'measurement' AND e.value_as_number IS NULL AND COALESCE(e.value_as_concept_id, 0) = 0
    ) AS result_missing,
    count(*) FILTER (WHERE NOT c.mapped) AS concept_unmapped,
    count(*) FILTER (WHERE e.start_date < CAST(date_trunc('year', s.birth_date) AS DATE)) AS before_birth,
    count(*) FILTER (WHERE e.start_date > s.death_date + 60) AS after_death
FROM work.event AS e
JOIN work.subject AS s ON s.person_id = e.person_id
LEFT JOIN work.concept AS c ON c.concept_id = e.concept_id
WHERE NOT :in_cohort OR e.person_id IN (SELECT person_id FROM work.store_entry)
GROUP BY e.domain
