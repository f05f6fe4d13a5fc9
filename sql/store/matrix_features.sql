-- The features of one matrix that enough rows have, with their number of cells.
WITH used AS (
    SELECT feature_id, count(*) AS cells
    FROM :cells
    WHERE run_id = :run_id
    GROUP BY feature_id
)
SELECT f.*, u.cells
FROM results.all_feature AS f
JOIN used AS u ON u.feature_id = f.feature_id
WHERE f.run_id = :run_id AND u.cells >= :min_rows
