-- The staged cells as an indicator for each chosen level of their feature.
-- That of zero is turned round, which keeps its variance, so that a count's unwritten zeros stay zero.
SELECT
    l.level_id AS feature_id, c.is_count, c.person_id, c.group_id,
    CAST(CASE WHEN (c.value = l.value) <> (l.value = 0) THEN 1 ELSE 0 END AS DOUBLE) AS value
FROM work.group_cell AS c
JOIN work.chosen_level AS l ON l.feature_id = c.feature_id
