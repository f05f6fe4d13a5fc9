-- The finished cells, for visit_feature or person_feature. :row_key is the column that tells a person's rows apart.
WITH cell AS (
    SELECT r.row_id, r.person_id, r.:row_key, f.feature_id, c.value
    FROM work.store_cell AS c
    JOIN work.store_row AS r ON r.row_id = c.row_id
    -- Every cell has a feature. An inner join on so many columns would be expected to leave few rows.
    LEFT JOIN work.store_cell_feature AS f
        ON f.window_id = c.window_id AND f.domain = c.domain AND f.concept_id = c.concept_id
        AND f.value_concept_id = c.value_concept_id AND f.statistic = c.statistic
    UNION ALL
    SELECT
        l.row_id,
        l.person_id,
        l.:row_key,
        f.feature_id,
        CASE f.position
            WHEN 0 THEN l.first_value
            WHEN 1 THEN l.last_value
            WHEN 2 THEN l.min_value
            WHEN 3 THEN l.max_value
            WHEN 4 THEN l.mean_value
            WHEN 5 THEN l.slope_value
        END
    FROM work.store_lab AS l
    JOIN work.store_lab_feature AS f ON f.window_id = l.window_id AND f.series_id = l.series_id
)
SELECT :run_id AS run_id, row_id, person_id, :row_key, feature_id, value
FROM cell
WHERE value IS NOT NULL
