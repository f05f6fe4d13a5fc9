-- Each fact that is rolled up, once for each of its groups: by its concept, or by its own ICD code.
SELECT f.row_id, f.window_id, f.domain, f.concept_id, f.source_id, f.moment, g.group_id
FROM work.store_fact AS f
JOIN work.store_group AS g ON g.domain = f.domain AND g.concept_id = f.concept_id
UNION ALL
SELECT f.row_id, f.window_id, f.domain, f.concept_id, f.source_id, f.moment, p.group_id
FROM work.store_phecode AS p
JOIN work.store_source_code AS s ON s.vocabulary_id = p.vocabulary_id AND s.code = p.code
JOIN work.store_row AS r ON r.person_id = s.person_id
JOIN work.store_fact AS f ON f.row_id = r.row_id AND f.source_id = s.source_id
WHERE f.domain = 'condition' AND s.concept_id IN (0, f.concept_id)
