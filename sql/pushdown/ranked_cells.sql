-- The cells with mid-ranks for values. For a count the rank of zero is taken off, so unwritten zeros stay zero.
WITH written AS (
    SELECT feature_id, is_count, value, CAST(count(*) AS DOUBLE) AS n
    FROM work.group_cell
    GROUP BY feature_id, is_count, value
),
placed AS (
    SELECT
        feature_id, is_count, value,
        sum(n) OVER (PARTITION BY feature_id ORDER BY value ROWS UNBOUNDED PRECEDING) - n / 2 AS middle,
        sum(CASE WHEN value < 0 THEN n WHEN value = 0 THEN n / 2 ELSE 0 END) OVER (PARTITION BY feature_id) AS origin,
        CASE WHEN is_count THEN :row_count - sum(n) OVER (PARTITION BY feature_id) ELSE 0 END AS unwritten
    FROM written
)
SELECT c.feature_id, c.is_count, c.person_id, c.group_id, p.middle - p.origin + sign(p.value) * p.unwritten / 2 AS value
FROM work.group_cell AS c
JOIN placed AS p ON p.feature_id = c.feature_id AND p.value = c.value
