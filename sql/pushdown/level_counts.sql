-- How often each value of some features is stored in each group, for the first values of each.
WITH counted AS (
    SELECT feature_id, group_id, value, count(*) AS row_count,
        dense_rank() OVER (PARTITION BY feature_id ORDER BY value) AS place
    FROM work.group_cell
    WHERE feature_id IN :feature_ids
    GROUP BY feature_id, group_id, value
)
SELECT * FROM counted WHERE place <= :most
