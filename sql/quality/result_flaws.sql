-- For each concept with numeric results and each dimension of unit, how many results have each flaw.
SELECT
    e.domain, e.concept_id, c.name, u.dimension,
    count(*) AS records,
    count(*) FILTER (WHERE u.dimension = '') AS unit_missing,
    count(*) FILTER (WHERE NOT u.recognised) AS unit_unmapped,
    count(*) FILTER (WHERE u.recognised AND u.dimension <> '' AND NOT l.allowed) AS unit_implausible,
    count(*) FILTER (WHERE NOT abs(e.value_as_number) < :largest_value) AS value_unusable,
    count(*) FILTER (
        WHERE abs(e.value_as_number) < :largest_value AND e.value_as_number NOT BETWEEN l.least AND l.most
    ) AS value_implausible,
    count(*) FILTER (WHERE e.operator_concept_id IN (4171756, 4171754, 4172704, 4171755)) AS value_is_limit
FROM work.event AS e
LEFT JOIN work.unit AS u
    ON u.unit_concept_id = COALESCE(e.unit_concept_id, 0) AND u.unit_source_value = COALESCE(e.unit_source_value, '')
JOIN work.concept AS c ON c.concept_id = e.concept_id
LEFT JOIN work.plausible_range AS l ON l.concept_id = e.concept_id AND l.unit_id = u.unit_id
WHERE e.value_as_number IS NOT NULL
    AND (NOT :in_cohort OR e.person_id IN (SELECT person_id FROM work.store_entry))
GROUP BY e.domain, e.concept_id, c.name, u.dimension
