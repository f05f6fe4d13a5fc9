-- Each numeric result of a known kind of test, in that kind's unit. The value is NULL if the unit does not convert.
WITH converted AS (
    SELECT
        e.person_id,
        k.lab,
        e.source_table,
        e.source_id,
        e.visit_occurrence_id,
        e.start_date,
        epoch(COALESCE(e.start_datetime, CAST(e.start_date AS TIMESTAMP))) / 3600.0 AS hour,
        (e.value_as_number * u.scale + u.shift) / l.size AS value,
        CASE WHEN e.range_high > 0 THEN (e.range_high * u.scale + u.shift) / l.size ELSE l.upper_limit END AS upper_limit,
        l.lowest,
        l.highest
    FROM work.event AS e
    JOIN work.lab_kind AS k ON k.concept_id = e.concept_id
    LEFT JOIN work.unit AS u
        ON u.unit_concept_id = COALESCE(e.unit_concept_id, 0) AND u.unit_source_value = COALESCE(e.unit_source_value, '')
    LEFT JOIN work.lab_unit AS l ON l.lab = k.lab AND l.dimension = u.dimension
    WHERE e.domain = 'measurement' AND e.value_as_number IS NOT NULL AND e.precision = 'day'
)
SELECT
    person_id, lab, source_table, source_id, visit_occurrence_id, start_date, hour, value, upper_limit,
    value BETWEEN COALESCE(lowest, -1e9) AND COALESCE(highest, 1e9) AS plausible
FROM converted
