-- Cells that count records: of each concept, of each coded result, and of results known only by a limit.
-- A concept that is rolled up gives way to its groups, and one record counts once in each.
-- A denial counts only as its answer.
WITH of_concept AS (
    SELECT row_id, window_id, domain, group_id AS concept_id
    FROM (SELECT DISTINCT row_id, window_id, domain, group_id, source_id, moment FROM work.store_grouped) AS once
    UNION ALL
    SELECT f.row_id, f.window_id, f.domain, f.concept_id
    FROM work.store_fact AS f
    WHERE NOT f.is_denial AND (f.domain <> 'measurement' OR :count_measurements) AND NOT EXISTS (
        SELECT 1
        FROM work.store_grouped AS g
        WHERE g.row_id = f.row_id AND g.domain = f.domain AND g.concept_id = f.concept_id
            AND g.source_id = f.source_id
    )
),
of_result AS (
    SELECT
        row_id, window_id, domain, concept_id,
        CASE WHEN value IS NULL THEN value_concept_id ELSE 0 END AS value_concept_id,
        CASE WHEN value IS NULL THEN :statistic WHEN bound < 0 THEN 'below_limit' ELSE 'above_limit' END AS statistic
    FROM work.store_fact
    WHERE CASE WHEN value IS NULL THEN value_concept_id IS NOT NULL ELSE bound <> 0 END
),
-- Most records are of the first kind, which is quicker to group without the two constant keys.
counted AS (
    SELECT
        row_id, window_id, domain, concept_id, CAST(0 AS BIGINT) AS value_concept_id, :statistic AS statistic,
        count(*) AS records
    FROM of_concept
    GROUP BY row_id, window_id, domain, concept_id
    UNION ALL
    SELECT row_id, window_id, domain, concept_id, value_concept_id, statistic, count(*)
    FROM of_result
    GROUP BY row_id, window_id, domain, concept_id, value_concept_id, statistic
)
SELECT
    row_id, window_id, domain, concept_id, value_concept_id, statistic,
    CAST(CASE WHEN statistic = 'flag' THEN 1 ELSE records END AS DOUBLE) AS value
FROM counted
