-- Each patient's daily mean of each lab test that is linked to a reaction. Units are kept apart.
SELECT
    event.person_id,
    event.concept_id AS lab_concept_id,
    COALESCE(CAST(NULLIF(event.unit_concept_id, 0) AS VARCHAR), event.unit_source_value, '') AS unit,
    event.start_date AS lab_date,
    AVG(event.value_as_number) AS lab_value
FROM work.event AS event
WHERE event.domain = 'measurement'
    AND event.precision = 'day'
    -- Leaves out NULL, NaN and values whose squares would overflow.
    AND ABS(event.value_as_number) < 1e15
    AND event.concept_id IN (SELECT lab_concept_id FROM work.lab_link)
GROUP BY 1, 2, 3, 4
