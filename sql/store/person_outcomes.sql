-- A flag cell for each person who died.
SELECT
    r.row_id, 0 AS window_id, 'outcome' AS domain, 0 AS concept_id, 0 AS value_concept_id,
    'died' AS statistic, 1 AS value
FROM work.store_row AS r
JOIN work.subject AS s ON s.person_id = r.person_id
WHERE s.death_date IS NOT NULL
