-- The id just above the first run of :needed unused ids below zero that fits 32 bits.
WITH used AS (
    SELECT :key AS id FROM :site AS site WHERE :key BETWEEN -2147483647 AND -1
    UNION SELECT :key FROM :target AS target WHERE :key BETWEEN -2147483647 AND -1
    UNION SELECT 0
),
gaps AS (
    SELECT id, id - coalesce(lead(id) OVER (ORDER BY id DESC), -2147483648) - 1 AS free_below FROM used
)
SELECT max(id) AS id FROM gaps WHERE free_below >= :needed
