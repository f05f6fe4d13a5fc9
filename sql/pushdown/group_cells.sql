-- The stored cells of the chosen features, with their row's patient and group.
SELECT c.feature_id, f.is_count, g.person_id, g.group_id, c.value
FROM :cells AS c
JOIN work.chosen_feature AS f ON f.feature_id = c.feature_id
JOIN work.row_group AS g ON g.row_id = c.row_id
WHERE c.run_id = :run_id
